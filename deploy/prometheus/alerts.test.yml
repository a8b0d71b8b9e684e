# promtool test rules alerts.test.yml
# Each case is quiet at its first time and fires at its second.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - series: clickwise_ready{instance="a"}
        values: 1x10 0x20
    alert_rule_test:
      - { alertname: ClickwiseDown, eval_time: 9m, exp_alerts: [] }
      - alertname: ClickwiseDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No worker is serving.
              runbook: docs/operations.md#clickwisedown

  - interval: 1m
    input_series:
      - series: up{job="clickwise",instance="a"}
        values: 1x30
      - series: up{job="clickwise",instance="b"}
        values: 1x10 0x20
      - series: up{job="clickwise",instance="c"}
        values: 1x10 stale
    alert_rule_test:
      - { alertname: ClickwiseWorkerDown, eval_time: 9m, exp_alerts: [] }
      - alertname: ClickwiseWorkerDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, job: clickwise, instance: b }
            exp_annotations:
              summary: Worker b does not answer.
              runbook: docs/operations.md#clickwiseworkerdown
          - exp_labels: { severity: warning, job: clickwise, instance: c }
            exp_annotations:
              summary: Worker c does not answer.
              runbook: docs/operations.md#clickwiseworkerdown

  - interval: 1m
    input_series:
      - series: clickwise_ready{instance="a"}
        values: 0x10 1x5 0x30
    alert_rule_test:
      - { alertname: ClickwiseWorkerNotReady, eval_time: 20m, exp_alerts: [] }
      - alertname: ClickwiseWorkerNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Worker a is alive but not serving.
              runbook: docs/operations.md#clickwiseworkernotready

  - interval: 1m
    input_series:
      - series: process_start_time_seconds{job="clickwise",instance="a"}
        values: 1x5 2x5 3x5 4x5
    alert_rule_test:
      - { alertname: ClickwiseWorkerRestarting, eval_time: 14m, exp_alerts: [] }
      - alertname: ClickwiseWorkerRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: clickwise, instance: a }
            exp_annotations:
              summary: Worker a keeps restarting.
              runbook: docs/operations.md#clickwiseworkerrestarting

  - interval: 1m
    input_series:
      - series: clickwise_rebalances_total{instance="a"}
        values: 0+1x3 3x20 4+1x20
    alert_rule_test:
      - { alertname: ClickwiseRebalancing, eval_time: 20m, exp_alerts: [] }
      - alertname: ClickwiseRebalancing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Partitions keep moving between workers.
              runbook: docs/operations.md#clickwiserebalancing

  - interval: 1m
    input_series:
      - series: clickwise_lag_records{stage="user"}
        values: 900000-20000x30 300000+20000x30
    alert_rule_test:
      - { alertname: ClickwiseFallingBehind, eval_time: 29m, exp_alerts: [] }
      - alertname: ClickwiseFallingBehind
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning, stage: user }
            exp_annotations:
              summary: The backlog of the user stage is growing.
              runbook: docs/operations.md#clickwisefallingbehind

  - interval: 1m
    input_series:
      - series: clickwise_event_to_list_seconds_bucket{le="1.0"}
        values: 0+100x20 2000x20
      - series: clickwise_event_to_list_seconds_bucket{le="15.0"}
        values: 0+100x41
      - series: clickwise_event_to_list_seconds_bucket{le="+Inf"}
        values: 0+100x41
    alert_rule_test:
      - { alertname: ClickwiseListsLate, eval_time: 20m, exp_alerts: [] }
      - alertname: ClickwiseListsLate
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Lists trail their events by over 5 seconds.
              runbook: docs/operations.md#clickwiselistslate

  - interval: 1m
    input_series:
      - series: clickwise_model_age_seconds{instance="a"}
        values: 0+60x40
      - series: clickwise_events_total{kind="view"}
        values: 5x20 6+10x20
    alert_rule_test:
      - { alertname: ClickwiseModelStale, eval_time: 19m, exp_alerts: [] }
      - alertname: ClickwiseModelStale
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Events arrive, but the model on a does not change.
              runbook: docs/operations.md#clickwisemodelstale

  - interval: 1m
    input_series:
      - series: clickwise_events_total{kind="view"}
        values: 0+100x30 3000x60
    alert_rule_test:
      - { alertname: ClickwiseNoEvents, eval_time: 50m, exp_alerts: [] }
      - alertname: ClickwiseNoEvents
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Events have stopped arriving.
              runbook: docs/operations.md#clickwisenoevents

  - interval: 1m
    input_series:
      - series: clickwise_events_total{kind="view"}
        values: 0+100x41
      - series: clickwise_rejects_total{cause="not_json"}
        values: 0+1x20 40+20x20
    alert_rule_test:
      - { alertname: ClickwiseRejecting, eval_time: 20m, exp_alerts: [] }
      - alertname: ClickwiseRejecting
        eval_time: 38m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 5 records are rejected for every 100 events.
              runbook: docs/operations.md#clickwiserejecting

  - interval: 1m
    input_series:
      - series: clickwise_http_requests_total{route="/v1/events",code="200"}
        values: 0+100x41
      - series: clickwise_http_requests_total{route="/readyz",code="503"}
        values: 0+100x41
      - series: clickwise_http_requests_total{route="/v1/events",code="503"}
        values: 0x20 10+10x20
    alert_rule_test:
      - { alertname: ClickwiseHttpErrors, eval_time: 20m, exp_alerts: [] }
      - alertname: ClickwiseHttpErrors
        eval_time: 32m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Over 2% of HTTP requests fail.
              runbook: docs/operations.md#clickwisehttperrors

  - interval: 1m
    input_series:
      - series: clickwise_list_chances_total{variant="default"}
        values: 0+100x500
      - series: clickwise_list_hits_total{variant="default",reason="trending"}
        values: 0+30x360 10805+5x139
    alert_rule_test:
      - { alertname: ClickwiseHitRateFell, eval_time: 350m, exp_alerts: [] }
      - alertname: ClickwiseHitRateFell
        eval_time: 480m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Lists hold what users open next half as often as usual.
              runbook: docs/operations.md#clickwisehitratefell

  - interval: 1m
    input_series:
      - series: clickwise_stalled{instance="a"}
        values: 0x9 1x5
    alert_rule_test:
      - { alertname: ClickwiseWorkerStalled, eval_time: 9m, exp_alerts: [] }
      - alertname: ClickwiseWorkerStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: Worker a does not get through its input.
              runbook: docs/operations.md#clickwiseworkerstalled

  - interval: 1m
    input_series:
      - series: clickwise_failing_chores{instance="a",chore="sweep"}
        values: _x10 1x5
    alert_rule_test:
      - { alertname: ClickwiseChoreFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: ClickwiseChoreFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, chore: sweep }
            exp_annotations:
              summary: The sweep fails on worker a.
              runbook: docs/operations.md#clickwisechorefailing

  - interval: 1m
    input_series:
      - series: clickwise_weak_topic{instance="a",topic="shop.users",lacks="erasure"}
        values: 1x30
      - series: clickwise_weak_topic{instance="a",topic="shop.events",lacks="replicas"}
        values: _x10 1x20
    alert_rule_test:
      - { alertname: ClickwiseWeakTopic, eval_time: 9m, exp_alerts: [] }
      - alertname: ClickwiseWeakTopic
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning, topic: shop.events }
            exp_annotations:
              summary: One lost broker can lose records of shop.events.
              runbook: docs/operations.md#clickwiseweaktopic

  # The home page loses its clicks after three hours. The rare ones of the cart are no sign.
  - interval: 1m
    input_series:
      - series: clickwise_events_total{kind="view"}
        values: 0+100x300
      - series: clickwise_clicks_total{placement="home"}
        values: 0+2x180 360x120
      - series: clickwise_clicks_total{placement="cart"}
        values: 0x10 5x290
    alert_rule_test:
      - { alertname: ClickwiseNoClicks, eval_time: 230m, exp_alerts: [] }
      - alertname: ClickwiseNoClicks
        eval_time: 245m
        exp_alerts:
          - exp_labels: { severity: warning, placement: home }
            exp_annotations:
              summary: Nobody clicks on the placement home any more.
              runbook: docs/operations.md#clickwisenoclicks
