# Values for the settings files. A setting that is not here gets its default, or else the example or the least value
# that `millwatch settings` gives. No daemon runs with these; `millwatch check` opens no socket.
daemon:
  state_dir: state
  alertmanager: [http://127.0.0.1:9093]
  access.key: daemon.key
  access.feed: [gateway.pub]
  access.watch: [viewer.pub]
  access.operate: [anna.pub]
  access.tls_certificate: tls.pem
  access.tls_key: tls.key
  access.watch_tokens: [watch.token]
  access.operate_tokens: [shift.token]
  access.feed_tokens: [feed.token]
  access.hosts: [plant.example]
  cluster.nats: [tls://127.0.0.1:4222]
  cluster.workers: 2
  cluster.advertise: tcp://127.0.0.1:557{worker}
  cluster.user: millwatch
  cluster.password_file: password
  cluster.ca_file: tls.pem
sensors:
  baseline_file: healthy.csv
  subscribe: tcp://127.0.0.1:6000
  pull: tcp://127.0.0.1:6001
  server_key: gateway.pub
  mqtt.broker: mqtts://127.0.0.1:8883
  mqtt.topics: ['spBv1.0/plant/#', plant/+/temperature]
  mqtt.tag: '{2}.{field}'
  mqtt.status_topic: plant/status
  mqtt.alarm_topic: millwatch/alarms
  mqtt.user: millwatch
  mqtt.password_file: password
  mqtt.ca_file: tls.pem
  mqtt.client_id: millwatch
  limits: {dissimilarity: above 0.2, coverage: [below 0.5, above 2]}
  window: 4h
  hop: 1h
  baseline: 2d
  baseline_exclude: [2021-02-01 to 2021-02-04, 2021-03-01 08:00 to 2021-03-01 09:00]
  tags: [FT-201, TT-1, TT-2, TT-3, TT-4, TT-5, SPARE]
  exclude: [TT-7]
  roles: {SPARE: flat}
  bad_values: {TT-1: [-9999, 888.8]}
  valid_range: {TT-2: [-40, inf]}
  suppress_when: [FT-201 < 5]
  stale_after: 10m
  stages: [drift, faults, map]
  faults.calibration: normal.csv
  map.size: 4
  select.every: 7d
  select.healthy: healthy.csv
  select.faulty: [labelled.csv]
  select.normal: normal.csv
  select.label: fault
  select.onset: 121
  zone: Europe/London
images:
  pixel_size: 1.2um
  roi: [0, 8, 192, 120]
  background: background.png
  window: 10s
  hop: 5s
  baseline: 2m
acoustic:
  records: true
  sensors: sensors.csv
  exclude: [9]
  full_scale: 32767
  high_pass: 20kHz
  event_window: 1ms
  speed: 5000
  geometry: cylinder
  radius: 0.5m
  box: [0, 1]
  channels: [1, 2, 3, 4, 5]
  split: 1024
  start: 2021-03-01 06:00
meters:
  unit: 11.2kWh
  interval: 1h
  temperature: temp_c
  meters: [Library, Gym]
  exclude: [Hall]
  holidays: holidays.csv
  meter_name: file
  file_zone: Europe/Berlin
