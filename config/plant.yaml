# Try it: millwatch run config/plant.yaml. docs/settings.md lists every key.
state_dir: state                     # beside this file; a plant would use /var/lib/millwatch
device: auto
# alertmanager: http://127.0.0.1:9093
listen:                              # these are the defaults
  ingest: tcp://127.0.0.1:5570
  events: tcp://127.0.0.1:5571
  control: tcp://127.0.0.1:5572
  http: 127.0.0.1:9570
streams:
  separator:
    kind: sensors
    interval: 1m
    baseline: 14d                    # learn from the first 14 days, or name a healthy export in baseline_file
    window: 1d
    hop: 6h
    stages: [drift, faults]          # add map for a map of its operation
    # suppress_when: RUN < 1         # leave out shutdowns; docs/guide.md has more
    # settling_time: 2h
  # crystalliser:                    # a camera; docs/cameras.md has more
  #   kind: images
  #   pixel_size: 2um
  #   limits: {d50: above 80}
  # vessel:                          # acoustic emission; docs/acoustic.md has more
  #   kind: acoustic
  #   sensors: sensors.csv
  #   speed: 5000
  # campus:                          # energy meters; docs/meters.md has more
  #   kind: meters
  #   zone: Europe/London
  #   temperature: temp_c
