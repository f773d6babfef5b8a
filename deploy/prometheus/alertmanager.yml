# Routes the daemon's alarms and Prometheus's alerts about it alike, as both have `incident` and `priority`.
# Nobody is told until the receivers are filled in.
route:
  receiver: mail
  group_by: [incident]
  # An alarm that ends within this time is not sent.
  group_wait: 10s
  routes:
    - matchers: [priority="high"]
      receiver: pager

receivers:
  - name: mail
    # email_configs:
    #   - {to: shift@plant.example, from: millwatch@plant.example, smarthost: "mail.plant.example:587"}
  - name: pager
    # webhook_configs:
    #   - {url: "https://pager.plant.example/alerts"}
