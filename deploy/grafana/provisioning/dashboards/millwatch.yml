apiVersion: 1
providers:
  - name: millwatch
    type: file
    options:
      path: /usr/share/millwatch/grafana/dashboards
