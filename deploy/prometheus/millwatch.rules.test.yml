# promtool test rules millwatch.rules.test.yml
# Most cases list everything that fires, so that a second alert for one cause fails too.
rule_files: [millwatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: a restart is quiet, and an outage pages with its guidance
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1 0 0 1 1 0x10}
      - {series: 'up{job="other",instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: MillwatchDown, eval_time: 2m}
      - alertname: MillwatchDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: millwatch, instance: a, priority: high, incident: millwatch/a}
            exp_annotations:
              summary: millwatch at a does not answer, so the plant may be unwatched
              guidance: See `systemctl status millwatch`. Its alarms will look resolved while it is down.
    promql_expr_test:
      - expr: &firing count by (alertname, stream) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="MillwatchDown"}', value: 1}]

  - name: the job has another name
    interval: 1m
    input_series:
      - {series: 'up{job="plant",instance="a"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="MillwatchNotScraped"}', value: 1}

  - name: restarts between scrapes
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_messages_received_total{job="millwatch",instance="a",stream="mill"}', values: 9 1 9 1 9 1 9 1 9 1+1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="MillwatchRestarting"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: restarts without any data
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1 0 1 0 1 0 1 0 1 0 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MillwatchRestarting"}', value: 1}

  - name: what the daemon pushes is not doubled
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_alertmanager_up{job="millwatch",instance="a",url="one"}', values: 1x60}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 0x60}
      - {series: 'millwatch_alarms_active{job="millwatch",instance="a",stream="mill",kind="STORAGE_FAILED"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="mill"}', values: 0+60x60}
      - {series: 'millwatch_gpu_failed{job="millwatch",instance="a",stream="kiln"}', values: 1x60}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="UNACKNOWLEDGED"}', values: 1x60}
      - {series: 'millwatch_alarms_active{job="millwatch",instance="a",stream="kiln",kind="STREAM_SILENT"}', values: 1x60}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",stream="kiln",reason="malformed"}', values: 0+9x60}
      - {series: 'millwatch_rows_received_total{job="millwatch",instance="a",stream="kiln"}', values: 0+9x60}
      - {series: 'millwatch_rows_dropped_total{job="millwatch",instance="a",stream="kiln",reason="late"}', values: 0+9x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 60m, exp_samples: []}

  - name: what it cannot push is told
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_alertmanager_up{job="millwatch",instance="a",url="one"}', values: 1 0 1 1 1 0x55}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 0x60}
      - {series: 'millwatch_alarms_active{job="millwatch",instance="a",stream="mill",kind="STORAGE_FAILED"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="mill"}', values: 0+60x60}
      - {series: 'millwatch_gpu_failed{job="millwatch",instance="a",stream="kiln"}', values: 1x60}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="UNACKNOWLEDGED"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="MillwatchAlertmanagerUnreachable"}', value: 1}
          - {labels: '{alertname="MillwatchStreamDown",stream="mill"}', value: 1}
          - {labels: '{alertname="MillwatchGpuFailed",stream="kiln"}', value: 1}

  - name: and so is what it has nowhere to push
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 0x60}
      - {series: 'millwatch_alarms_active{job="millwatch",instance="a",stream="mill",kind="STORAGE_FAILED"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="mill"}', values: 0+60x60}
      - {series: 'millwatch_gpu_failed{job="millwatch",instance="a",stream="kiln"}', values: 1x60}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="UNACKNOWLEDGED"}', values: 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="MillwatchStreamDown",stream="mill"}', value: 1}
          - {labels: '{alertname="MillwatchGpuFailed",stream="kiln"}', value: 1}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MillwatchStreamDown",stream="mill"}', value: 1}
          - {labels: '{alertname="MillwatchGpuFailed",stream="kiln"}', value: 1}
          - {labels: '{alertname="MillwatchAlarmsNotPushed"}', value: 1}

  - name: a plant that acknowledges on its consoles needs no push
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="UNACKNOWLEDGED"}', values: 1x10 0x50}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="ACKNOWLEDGED"}', values: 0x10 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 60m, exp_samples: []}

  - name: one daemon's push does not speak for another
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_alertmanager_up{job="millwatch",instance="b",url="one"}', values: 1x60}
      - {series: 'millwatch_gpu_failed{job="millwatch",instance="a",stream="mill"}', values: 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="MillwatchGpuFailed",stream="mill"}', value: 1}

  - name: one member of a cluster is enough
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_alertmanager_up{job="millwatch",instance="a",url="one"}', values: 1x60}
      - {series: 'millwatch_alertmanager_up{job="millwatch",instance="a",url="two"}', values: 0x60}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 0x60}
      - {series: 'millwatch_alarms_active{job="millwatch",instance="a",stream="mill",kind="STORAGE_FAILED"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="mill"}', values: 0+60x60}
      - {series: 'millwatch_gpu_failed{job="millwatch",instance="a",stream="kiln"}', values: 1x60}
      - {series: 'millwatch_alarms{job="millwatch",instance="a",stream="mill",state="UNACKNOWLEDGED"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="MillwatchAlertmanagerMemberUnreachable"}', value: 1}

  - name: a start without the card
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_device_info{job="millwatch",instance="a",device="gpu"}', values: 1x9 stale}
      - {series: 'millwatch_device_info{job="millwatch",instance="a",device="cpu"}', values: _x10 1x50}
      - {series: 'millwatch_device_info{job="millwatch",instance="b",device="cpu"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="MillwatchStartedWithoutGpu"}', value: 1}

  - name: a slow start is quiet, and an endless one is not
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="kiln"}', values: 0x10 1x50}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MillwatchStreamNotStarted",stream="mill"}', value: 1}

  - name: a long fit is no backlog
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="kiln"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="kiln"}', values: 0+60x10 0x50}
      - {series: 'millwatch_stream_up{job="millwatch",instance="a",stream="mill"}', values: 1x60}
      - {series: 'millwatch_queue_wait_seconds{job="millwatch",instance="a",stream="mill"}', values: 0+60x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="MillwatchBacklog",stream="mill"}', value: 1}

  - name: one bad message and flow control are quiet, and lasting refusals are not
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",stream="kiln",reason="malformed"}', values: 0 1x59}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",stream="kiln",reason="queue_full"}', values: 0+9x60}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",stream="kiln",reason="duplicate"}', values: 0+9x60}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",stream="mill",reason="wrong_width"}', values: 0+1x60}
      - {series: 'millwatch_messages_dropped_total{job="millwatch",instance="a",reason="unknown_stream"}', values: 0+1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="MillwatchMessagesRefused",stream="mill"}', value: 1}
          - {labels: '{alertname="MillwatchMessagesRefused"}', value: 1}

  - name: a feed's lasting problem is told, but not a lost broker, which has an alarm of its own
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_feed_problems_total{job="millwatch",instance="a",stream="kiln",reason="unreachable"}', values: 0+1x60}
      - {series: 'millwatch_feed_problems_total{job="millwatch",instance="a",stream="mill",reason="clash"}', values: 0+1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="MillwatchFeedProblems",stream="mill"}', value: 1}

  - name: one gap is quiet, and lasting loss is not
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_messages_missed_total{job="millwatch",instance="a",stream="kiln"}', values: 0 5x59}
      - {series: 'millwatch_messages_missed_total{job="millwatch",instance="a",stream="mill"}', values: 0+1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="MillwatchMessagesMissed",stream="mill"}', value: 1}

  - name: a few late rows and unwatched tags are quiet, and a wrong clock is not
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_rows_received_total{job="millwatch",instance="a",stream="kiln"}', values: 0+100x60}
      - {series: 'millwatch_rows_dropped_total{job="millwatch",instance="a",stream="kiln",reason="late"}', values: 0+2x60}
      - {series: 'millwatch_rows_dropped_total{job="millwatch",instance="a",stream="kiln",reason="unknown_tag"}', values: 0+50x60}
      - {series: 'millwatch_rows_received_total{job="millwatch",instance="a",stream="mill"}', values: 0+100x60}
      - {series: 'millwatch_rows_dropped_total{job="millwatch",instance="a",stream="mill",reason="future"}', values: 0+20x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="MillwatchRowsDropped",stream="mill"}', value: 1}

  - name: a typo that is mended is quiet, and one that is left is not
    interval: 1m
    input_series:
      - {series: 'up{job="millwatch",instance="a"}', values: 1x60}
      - {series: 'millwatch_reload_refused{job="millwatch",instance="a"}', values: 1x5 0x4 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="MillwatchReloadRefused"}', value: 1}
