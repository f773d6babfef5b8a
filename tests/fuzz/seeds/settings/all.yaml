state_dir: state
device: cpu
listen: {ingest: "tcp://[::1]:5570", events: "ipc://events", http: "127.0.0.1:0"}
max_message: 1.5MiB
alertmanager: ["http://127.0.0.1:9093/api/v2/alerts"]
access: {key: a.key, feed: [b.pub]}
streams:
  mill: &mill
    kind: sensors
    interval: 10s
    window: 1d 12h
    hop: 6h
    lateness: 1m
    zone: Europe/Berlin
    encoding: latin1
    stages: [drift]
    drift: {factors: 4, false_alarm_rate: 1e-4}
    tags: [a, b]
    exclude: c
    roles: {"a*": discrete}
    bad_values: [-9999]
    valid_range: {a: [-40, inf]}
    suppress_when: [a < 5, b == 1]
    settling_time: 2h
    baseline_exclude: [2025-03-01 to 2025-03-04, [30.03.2025 02:30, 2025-04-02T14:00Z]]
    journal: no
    shadow: true
    priority: {a: high}
    guidance: |
      Call
    on_delay: {STALE_TAG: 2h}
    limits: {coverage: [below 0.5, "> 2"]}
  copy: *mill
