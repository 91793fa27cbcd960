# factstream on one machine. docs/running.md has the steps. Your settings go in .env, beside this.
name: factstream

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    driver: local # It rotates, which the default driver does not.

x-factstream: &factstream
  <<: *service
  image: factstream:local
  pull_policy: never # The worker's build makes it.
  init: true # As process 1, it could not be ended by a second signal.
  env_file: [.env]
  depends_on:
    kafka: {condition: service_healthy}
    opensearch: {condition: service_healthy, required: false}
  volumes:
    - index:/data/index:ro
    - models:/data/models
    - state:/data/state

x-settings: &settings
  FACTSTREAM_BOOTSTRAP_SERVERS: kafka:19092
  FACTSTREAM_INDEX: ${FACTSTREAM_INDEX-/data/index}

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 60s
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 2m

  # Set COMPOSE_PROFILES=opensearch and FACTSTREAM_INDEX=http://opensearch:9200/evidence in .env.
  opensearch:
    <<: *service
    profiles: [opensearch]
    image: opensearchproject/opensearch:3.5.0
    volumes: ["opensearch:/usr/share/opensearch/data"]
    stop_grace_period: 60s
    environment:
      discovery.type: single-node
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-1g} -Xmx${OPENSEARCH_HEAP:-1g}
      # It has no login, and so no published port.
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
    healthcheck:
      test: [CMD, curl, -fs, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=3s"]
      interval: 5s
      start_period: 3m

  worker:
    <<: *factstream
    build: {context: .., dockerfile: ops/Dockerfile}
    command: [worker]
    environment: *settings
    deploy:
      replicas: ${WORKERS:-1}
    stop_grace_period: 60s # A worker needs at most 14 s more than --drain-timeout, which is up to 40.

  monitor:
    <<: *factstream
    command: [monitor]
    ports: ["127.0.0.1:8300:8300"]
    stop_grace_period: 30s
    environment:
      <<: *settings
      FACTSTREAM_MONITOR_HOST: 0.0.0.0
      FACTSTREAM_MONITOR_PORT: "8300"
      FACTSTREAM_MONITOR_TOKEN: ${FACTSTREAM_MONITOR_TOKEN:?put one in ops/.env, such as openssl rand -hex 16 prints}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client as h, os;
          c = h.HTTPConnection('127.0.0.1', int(os.environ['FACTSTREAM_MONITOR_PORT']));
          c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)

  # Set COMPOSE_PROFILES=notify, FACTSTREAM_WEBHOOK and FACTSTREAM_WEBHOOK_SECRET in .env.
  notify:
    <<: *factstream
    profiles: [notify]
    command: [notify]
    environment: *settings

  # For one command: docker compose run --rm cli doctor
  cli:
    <<: *factstream
    profiles: [cli]
    restart: "no"
    command: [--help]
    working_dir: /input
    environment:
      <<: *settings
      FACTSTREAM_LOG_FORMAT: text
      FACTSTREAM_MOUNT_NAME: ${INPUT_DIR:-sample} # Every folder is /input here.
    volumes:
      - ${INPUT_DIR:-../consumer/factstream/sample}:/input:ro
      - index:/data/index
      - models:/data/models
      - state:/data/state
    healthcheck: {disable: true}

  prometheus:
    <<: *service
    image: prom/prometheus:v3.13.1
    ports: ["127.0.0.1:9090:9090"]
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:13.0.3 # From 13.2, its Prometheus source is a plug-in.
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      # All that it shows is provisioned, so it needs no account, and has no password to guess.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/factstream.json
      # Each of these would contact an outside service.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 2m

  vllm:
    <<: *service
    profiles: [gpu]
    image: vllm/vllm-openai:v0.32.0
    entrypoint: [vllm, serve]
    # A flag overrides the file, whose host is loopback.
    command: [--config, "/etc/vllm/${VLLM_FILE:-qwen2.5-14b-awq.yaml}", --host, 0.0.0.0]
    shm_size: 8gb
    volumes:
      - ./vllm:/etc/vllm:ro
      - llm-models:/models
    environment:
      HF_HOME: /models
      HF_HUB_DISABLE_TELEMETRY: "1"
      VLLM_NO_USAGE_STATS: "1"
      DO_NOT_TRACK: "1"
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
      interval: 15s
      start_period: 60m # Its first start downloads the model.

volumes:
  kafka:
  index:
  opensearch:
  models:
  state:
  prometheus:
  llm-models:
