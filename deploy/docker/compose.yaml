# GRAFANA_PASSWORD=... docker compose up -d
# All four share the host's network and listen on its loopback address. On a bridge, millwatch would have to listen
# on an open address, which takes keys and a token.
name: millwatch

x-service: &service
  network_mode: host
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # which rotates its files

services:
  millwatch:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
      args: {PACKAGE: "${MILLWATCH_PACKAGE:-source}"}
    read_only: true
    tmpfs: [/tmp]
    mem_limit: ${MILLWATCH_MEMORY:-8g}
    stop_grace_period: 5m  # a stop works off the queues
    volumes:
      # The folder, since a mount of one file would not follow an editor that replaces it.
      - ./settings:/etc/millwatch:ro
      - state:/var/lib/millwatch
      - cache:/var/cache/millwatch

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=127.0.0.1:9093
      - --cluster.listen-address=
    volumes:
      - ../prometheus:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the user admin of Grafana}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /usr/share/millwatch/grafana/dashboards/millwatch.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/usr/share/millwatch/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes: {state: {}, cache: {}, prometheus: {}, alertmanager: {}, grafana: {}}
