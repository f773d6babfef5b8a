# The settings of the container. After a change: docker compose exec millwatch millwatch reload
state_dir: /var/lib/millwatch
alertmanager: http://127.0.0.1:9093
streams:
  # An example, which `millwatch demo --write FILE` has data for. Put your own in its place, under another name.
  separator:
    kind: sensors
    interval: 1m
    baseline: 14d
    window: 1d
    hop: 6h
