state_dir: state
device: auto
log_level: info
listen:
  ingest: tcp://127.0.0.1:5570
  events: tcp://127.0.0.1:5571
  control: tcp://127.0.0.1:5572
  http: 127.0.0.1:9570
max_message: 32MiB
alertmanager:
- http://127.0.0.1:9093
alertmanager_repeat: 1m
access:
  key: daemon.key
  feed:
  - gateway.pub
  watch:
  - viewer.pub
  operate:
  - anna.pub
  tls_certificate: tls.pem
  tls_key: tls.key
  watch_tokens:
  - watch.token
  operate_tokens:
  - shift.token
  feed_tokens:
  - feed.token
  hosts:
  - plant.example
insecure: false
cluster:
  nats:
  - tls://127.0.0.1:4222
  workers: 2
  worker: 0
  name: millwatch
  advertise: tcp://127.0.0.1:557{worker}
  replicas: 3
  user: millwatch
  password_file: password
  ca_file: tls.pem
streams:
  sensors:
    kind: sensors
    baseline_file: healthy.csv
    queue: 64MiB
    subscribe: tcp://127.0.0.1:6000
    pull: tcp://127.0.0.1:6001
    server_key: gateway.pub
    journal: true
    journal_limit: 1GiB
    checkpoint_every: 5m
    history_limit: 64MiB
    history_age: 730d
    worker: 0
    mqtt:
      broker: mqtts://127.0.0.1:8883
      topics:
      - spBv1.0/plant/#
      - plant/+/temperature
      tag: '{2}.{field}'
      on_change: false
      status_topic: plant/status
      alarm_topic: millwatch/alarms
      user: millwatch
      password_file: password
      ca_file: tls.pem
      client_id: millwatch
    influx:
      tag: '{field}'
    shadow: false
    priority:
      FT-201: high
      STALE_TAG: medium
    guidance:
      FT-201: Check the strainer
    on_delay:
      STALE_TAG: 2h
    off_delay:
      STALE_TAG: 2h
    limits:
      dissimilarity: above 0.2
      coverage:
      - below 0.5
      - above 2
    deadband: 0.05
    silent_after: 0s
    incident_window: 10m
    max_shelve: 30d
    interval: 1m
    window: 4h
    hop: 1h
    baseline: 2d
    baseline_exclude:
    - 2021-02-01 to 2021-02-04
    - 2021-03-01 08:00 to 2021-03-01 09:00
    baseline_limit: 16GiB
    tags:
    - FT-201
    - TT-1
    - TT-2
    - TT-3
    - TT-4
    - TT-5
    - SPARE
    exclude:
    - TT-7
    roles:
      SPARE: flat
    bad_values:
      TT-1:
      - -9999
      - 888.8
    valid_range:
      TT-2:
      - -40
      - inf
    suppress_when:
    - FT-201 < 5
    settling_time: 0s
    lateness: 0s
    stale_after: 10m
    stale_alarm_after: 0s
    micro_clusters: 64
    stages:
    - drift
    - faults
    - map
    input_history: 24MiB
    drift:
      false_alarm_rate: 0.001
      factors: 32
      min_level: 3
      min_spread: 2
      outside: 4
      abrupt: 5
      min_jump: 0.25
    faults:
      method: mahalanobis
      calibration: normal.csv
      trend: hops
      margin: 1
      rows: 3
      ramp: 0s
      variance: 0.95
    map:
      size: 4
      method: batch
      epochs: 30
    select:
      every: 7d
      healthy: healthy.csv
      faulty:
      - labelled.csv
      normal: normal.csv
      label: fault
      population: 200
      generations: 150
      seed: 1
    zone: Europe/London
    date_order: auto
    decimal: auto
    delimiter: auto
    layout: auto
    time_column: auto
    tag_column: auto
    encoding: UTF-8
    quality: auto
