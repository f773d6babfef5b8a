# For Prometheus, Alertmanager and millwatch on one machine. To add millwatch to a Prometheus that you have, take the
# job and the rule file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - millwatch.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: millwatch  # the rules and the dashboard go by this name
    static_configs:
      - targets: ["127.0.0.1:9570"]
    # For a daemon with TLS and a token:
    # scheme: https
    # tls_config: {ca_file: millwatch-tls.pem}
    # authorization: {credentials_file: millwatch-token}
