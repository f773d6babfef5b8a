# These watch millwatch itself. The plant's alarms come from the daemon, which pushes them to Alertmanager.
groups:
  - name: millwatch
    rules:
      # Longer than a restart, and well before the daemon's own alerts lapse and look resolved.
      - alert: MillwatchDown
        expr: up{job="millwatch"} == 0
        for: 2m
        labels: {priority: high, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} does not answer, so the plant may be unwatched
          guidance: See `systemctl status millwatch`. Its alarms will look resolved while it is down.

      - alert: MillwatchNotScraped
        expr: absent(up{job="millwatch"})
        for: 5m
        labels: {priority: high, incident: millwatch}
        annotations:
          summary: Prometheus has no target in the job millwatch, and would not see it fail
          guidance: Add the job to scrape_configs, under that name.

      # A daemon that comes back each time is never down for long. Its counts of messages start again from 0.
      - alert: MillwatchRestarting
        expr: >-
          max by (job, instance) (resets(millwatch_messages_received_total[30m])) >= 5
          or max by (job, instance) (changes(up{job="millwatch"}[30m])) >= 10
        labels: {priority: high, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} has gone away five times in half an hour
          guidance: Look in `journalctl -u millwatch` for the watchdog or the memory limit.

      - alert: MillwatchAlertmanagerUnreachable
        expr: max by (job, instance) (millwatch_alertmanager_up) == 0
        for: 2m
        labels: {priority: high, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} reaches no Alertmanager, so its alarms page nobody
          guidance: /healthz gives the cause. Meanwhile, follow the console or `millwatch alarms list`.

      - alert: MillwatchAlertmanagerMemberUnreachable
        expr: millwatch_alertmanager_up == 0 and on (job, instance) millwatch_alertmanager_up == 1
        for: 30m
        labels: {priority: low, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch cannot push to {{ $labels.url }}; another Alertmanager has its alarms
          guidance: /healthz gives the cause.

      - alert: MillwatchAlarmsNotPushed
        expr: >-
          sum by (job, instance) (millwatch_alarms{state="UNACKNOWLEDGED"}) > 0
          unless on (job, instance) millwatch_alertmanager_up
        for: 15m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} has unacknowledged alarms, and no Alertmanager to tell
          guidance: See `millwatch alarms list`, and set `alertmanager` in its settings.

      # The daemon has alarms of its own for the next two, so they fire only if it cannot push those.
      - alert: MillwatchStreamDown
        expr: >-
          millwatch_alarms_active{kind=~"STORAGE_FAILED|STREAM_FAILED"} > 0
          unless on (job, instance) millwatch_alertmanager_up == 1
        for: 2m
        labels: {priority: high, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "{{ $labels.stream }} judges no data: {{ $labels.kind }}"
          guidance: /healthz gives the cause. Free some disk space, or else restart millwatch.

      - alert: MillwatchGpuFailed
        expr: millwatch_gpu_failed == 1 unless on (job, instance) millwatch_alertmanager_up == 1
        for: 2m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "{{ $labels.stream }} has left the GPU, and goes on with the CPU"
          guidance: Restart millwatch to use the card again.

      # With `device: auto`, a start without the card is no fault to the daemon.
      - alert: MillwatchStartedWithoutGpu
        expr: >-
          millwatch_device_info{device="cpu"}
          and on (job, instance) max_over_time(millwatch_device_info{device="gpu"}[1d])
        for: 15m
        labels: {priority: low, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} had the GPU, and has started without it
          guidance: The `device` line of its log says why. A new driver often needs a reboot.

      # Learning from a wide baseline_file can take minutes.
      - alert: MillwatchStreamNotStarted
        expr: >-
          millwatch_stream_up == 0
          unless on (job, instance, stream) millwatch_alarms_active{kind=~"STORAGE_FAILED|STREAM_FAILED"} > 0
        for: 15m
        labels: {priority: high, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "{{ $labels.stream }} has judged no data for 15 minutes"
          guidance: /readyz says whether it is still starting.

      # By age, since a queue is rightly full while history is being sent.
      - alert: MillwatchBacklog
        expr: millwatch_queue_wait_seconds > 300 and millwatch_stream_up == 1
        for: 10m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "{{ $labels.stream }} is {{ $value | humanizeDuration }} behind, so its alarms come late"
          guidance: The dashboard shows which stage takes the time.

      # The reasons left out ask the sender to try again, or are its second try. `for` is longer than the range, so
      # that one bad message is not enough. A stream that gets nothing usable has STREAM_SILENT.
      - alert: MillwatchMessagesRefused
        expr: >-
          increase(millwatch_messages_dropped_total{reason!~"duplicate|queue_full|out_of_order|other_worker|stream_failed"}[15m]) > 0
          unless on (job, instance, stream) millwatch_alarms_active{kind="STREAM_SILENT"} > 0
        for: 30m
        labels: {priority: low, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: 'Messages for {{ or $labels.stream "no known stream" }} keep being refused as {{ $labels.reason }}'
          guidance: The log says what would work.

      - alert: MillwatchFeedProblems
        expr: increase(millwatch_feed_problems_total{reason!="unreachable"}[15m]) > 0
        for: 30m
        labels: {priority: low, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "The {{ $labels.protocol }} feed keeps losing data: {{ $labels.reason }}"
          guidance: The daemon's log says what would work.

      - alert: MillwatchMessagesMissed
        expr: increase(millwatch_messages_missed_total[15m]) > 0
        for: 30m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: Messages for {{ $labels.stream }} keep getting lost
          guidance: Check the network, and have the sender resend what is not acknowledged.

      # Rows of unknown tags are left out, as `tags` and `exclude` drop those on purpose.
      - alert: MillwatchRowsDropped
        expr: >-
          sum without (reason) (rate(millwatch_rows_dropped_total{reason!="unknown_tag"}[15m]))
          / rate(millwatch_rows_received_total[15m]) > 0.05
          unless on (job, instance, stream) millwatch_alarms_active{kind="STREAM_SILENT"} > 0
        for: 30m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: "{{ $labels.stream }} drops {{ $value | humanizePercentage }} of its rows for their times"
          guidance: Check the senders' clocks, or raise `lateness`.

      - alert: MillwatchReloadRefused
        expr: millwatch_reload_refused == 1
        for: 15m
        labels: {priority: medium, incident: "millwatch/{{ $labels.instance }}"}
        annotations:
          summary: millwatch at {{ $labels.instance }} runs on its old settings, and may not start with the new
          guidance: "`millwatch reload` says what is wrong."
