apiVersion: 1
datasources:
  - name: millwatch
    uid: millwatch-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 15s  # the scrape interval, from which $__rate_interval follows
