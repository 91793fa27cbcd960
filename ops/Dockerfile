# From the repository's root: docker build -f ops/Dockerfile -t factstream .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /src
# The dependencies are gigabytes, so they get a layer that a change to the code leaves alone.
COPY pyproject.toml constraints.txt ./
# --build-arg TORCH_BACKEND=cpu leaves the GPU libraries out. EXTRAS are such as 'avro parquet'.
ARG TORCH_BACKEND
ARG EXTRAS
RUN python -m venv --without-pip /opt/factstream \
 && uv pip install --no-cache --compile-bytecode --python /opt/factstream/bin/python \
      --constraint constraints.txt --requirement pyproject.toml \
      ${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND} \
      $(for extra in $EXTRAS; do echo --extra $extra; done)
COPY README.md LICENSE ./
COPY schemas schemas
COPY producers producers
COPY consumer consumer
RUN uv pip install --no-cache --compile-bytecode --python /opt/factstream/bin/python \
      --no-deps --prefix /src/own .

FROM python:3.11-slim-bookworm
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home factstream \
 && install -d -o factstream -g factstream /data/index /data/models /data/state
COPY --from=build /opt/factstream /opt/factstream
COPY --from=build /src/own /opt/factstream
ENV PATH=/opt/factstream/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HOME=/data/models \
    HF_HUB_DISABLE_TELEMETRY=1 \
    FACTSTREAM_WEB_USAGE_FILE=/data/state/web-usage.sqlite \
    FACTSTREAM_MONITOR_STORE=/data/state/monitor.sqlite \
    FACTSTREAM_MONITOR_REVIEWERS=/data/state/reviewers.json \
    FACTSTREAM_NOTIFY_STORE=/data/state/notify.sqlite \
    FACTSTREAM_LOG_FORMAT=json \
    FACTSTREAM_METRICS_HOST=0.0.0.0 \
    FACTSTREAM_METRICS_PORT=9100
USER 10001
WORKDIR /home/factstream
EXPOSE 9100
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
  CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['FACTSTREAM_METRICS_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["factstream"]
CMD ["worker"]
