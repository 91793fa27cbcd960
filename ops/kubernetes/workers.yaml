# A StatefulSet gives each worker a volume for its models, which is kept when the set shrinks.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: factstream-worker
spec:
  serviceName: factstream-worker
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: factstream
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *labels
    spec:
      # A worker needs at most 14 s more than FACTSTREAM_DRAIN_TIMEOUT, which is 15 by default.
      terminationGracePeriodSeconds: 30
      # The Service would add variables that start with FACTSTREAM_, and are refused as settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      containers:
        - name: worker
          image: factstream
          args: [worker]
          envFrom:
            - configMapRef: {name: factstream-settings}
            - secretRef: {name: factstream-secrets, optional: true}
          ports:
            - {name: metrics, containerPort: 9100}
          # The models take as many threads as the limit has cores. Their first conversion takes
          # 3.5 GB, and a worker then stays under 3 GB.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          # /healthz passes while the models download and load, and while Kafka or the index is down.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 3 # Every worker is unready during a rebalance.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /data/models, subPath: models}
            - {name: cache, mountPath: /data/state, subPath: state}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: scratch, mountPath: /home/factstream, subPath: home}
      volumes:
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# Prometheus finds the workers by this name, and must scrape those that are not ready too.
apiVersion: v1
kind: Service
metadata:
  name: factstream-worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: factstream
    app.kubernetes.io/component: worker
  ports:
    - {name: metrics, port: 9100, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: factstream-worker
spec:
  maxUnavailable: 1
  # In an outage of Kafka or the index no worker is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: factstream
      app.kubernetes.io/component: worker
