# The settings of millwatch.service. `millwatch settings` lists every key, and `millwatch reload` applies a change.
# Paths are relative to this file. The service reads as the user millwatch, and cannot see /home or /tmp.
state_dir: /var/lib/millwatch
device: auto                         # the GPU if it can be used, else the CPU

# Without this, alarms show on the consoles, and nobody is mailed or paged.
# alertmanager: http://127.0.0.1:9093

# These are the defaults. Other addresses need keys: see /usr/share/doc/millwatch/docs/access.md.
listen:
  ingest: tcp://127.0.0.1:5570
  events: tcp://127.0.0.1:5571
  control: tcp://127.0.0.1:5572
  http: 127.0.0.1:9570

streams:
  # An example, which `millwatch demo --write FILE` has data for. Put your own in its place, under another name.
  separator:
    kind: sensors
    interval: 1m
    baseline: 14d                    # learn from the first 14 days, or name a healthy export in baseline_file
    window: 1d
    hop: 6h
    # shadow: true                   # record alarms without sounding them, while you judge the settings
    # suppress_when: RUN < 1         # leave out shutdowns
