state_dir: state
device: auto
log_level: info
listen.ingest: tcp://127.0.0.1:5570
listen.events: tcp://127.0.0.1:5571
listen.control: tcp://127.0.0.1:5572
listen.http: 127.0.0.1:9570
max_message: 32MiB
alertmanager:
- http://127.0.0.1:9093
alertmanager_repeat: 1m
access.key: daemon.key
access.feed:
- gateway.pub
access.watch:
- viewer.pub
access.operate:
- anna.pub
access.tls_certificate: tls.pem
access.tls_key: tls.key
access.watch_tokens:
- watch.token
access.operate_tokens:
- shift.token
access.feed_tokens:
- feed.token
access.hosts:
- plant.example
insecure: false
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
    mqtt.broker: mqtts://127.0.0.1:8883
    mqtt.topics:
    - spBv1.0/plant/#
    - plant/+/temperature
    mqtt.tag: '{2}.{field}'
    mqtt.on_change: false
    mqtt.status_topic: plant/status
    mqtt.alarm_topic: millwatch/alarms
    mqtt.user: millwatch
    mqtt.password_file: password
    mqtt.ca_file: tls.pem
    mqtt.client_id: millwatch
    influx.tag: '{field}'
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
    drift.false_alarm_rate: 0.001
    drift.factors: 32
    drift.min_level: 3
    drift.min_spread: 2
    drift.outside: 4
    drift.abrupt: 5
    drift.min_jump: 0.25
    faults.method: mahalanobis
    faults.calibration: normal.csv
    faults.trend: hops
    faults.margin: 1
    faults.rows: 3
    faults.ramp: 0s
    faults.variance: 0.95
    map.size: 4
    map.method: batch
    map.epochs: 30
    select.every: 7d
    select.healthy: healthy.csv
    select.faulty:
    - labelled.csv
    select.normal: normal.csv
    select.onset: 121
    select.population: 200
    select.generations: 150
    select.seed: 1
    zone: Europe/London
    date_order: auto
    decimal: auto
    delimiter: auto
    layout: auto
    time_column: auto
    tag_column: auto
    encoding: UTF-8
    quality: auto
  images:
    kind: images
    method: refined
    pixel_size: 1.2um
    roi:
    - 0
    - 8
    - 192
    - 120
    bits: 16
    polarity: auto
    min_area: 200
    background: background.png
    blank_range: 0
    threshold: 0.1
    alpha: 2.5
    particles: none
    interval: 1s
    window: 10s
    hop: 5s
    baseline: 2m
    lateness: 0s
    min_particles: 20
    distribution_alarm: true
    size_tolerance: 0.02
    fouling_frames: 20
    camera_frames: 10
    dark_level: 20
    saturated_share: 0.3
    border_weight_limit: 20
  acoustic:
    kind: acoustic
    records: true
    sensors: sensors.csv
    exclude:
    - 9
    volts_per_count: 3.04uV
    full_scale: 32767
    interval: 1s
    lateness: 200ms
    jitter: 0s
    offset_samples: 256
    high_pass: 20kHz
    threshold: 40dB
    noise_factor: 6
    noise_samples: 256
    hit_definition: 400us
    lockout: 1ms
    event_window: 1ms
    record_samples: 8192
    low_pass: 200kHz
    filter_ratio: 2
    filter_block: 64
    pick: aic
    speed: 5000
    geometry: cylinder
    radius: 0.5m
    box:
    - 0
    - 1
    gate: 10mm
    grid_step: 10mm
    hop: 10s
    window: 2h
    max_events: 8500
    max_spectra: 1200
    neighbour_radius: 10mm
    neighbours: 5
    cluster_distance: 10mm
    spectra: unit_power
    family_distance: 0.5
    min_growth: 10
    growth_factor: 2
    min_rate: 10
    rate_factor: 3
    b_limit: 0.7
    b_floor: -100
    b_events: 100
    list_hits: false
    list_members: false
    channels:
    - 1
    - 2
    - 3
    - 4
    - 5
    sample_rate: 5MHz
    split: 1024
    start: 2021-03-01 06:00
  meters:
    kind: meters
    measure: auto
    unit: 11.2kWh
    stamps: auto
    interval: 1h
    zero_is_missing: false
    temperature_unit: auto
    temperature: temp_c
    meters:
    - Library
    - Gym
    exclude:
    - Hall
    max_meters: 300000
    modulus:
      main: 100000
    max_power:
      main: 500kW
    holidays: holidays.csv
    lateness: 36h
    day_spreads: 3
    day_share: 0.3
    day_run: 2
    night_spreads: 2
    night_share: 0.15
    night_run: 4
    min_change: 0.05
    clear_run: 7
    stuck_after: 24h
    meter_silent_after: 24h
    list_days: false
    meter_name: file
    file_zone: Europe/Berlin
