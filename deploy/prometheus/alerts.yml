# Each alert has an entry in docs/operations.md and a test in a .test.yml file here.
groups:
  - name: clickwise
    rules:
      - alert: ClickwiseDown
        expr: absent(clickwise_ready == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker is serving.
          runbook: docs/operations.md#clickwisedown

      # A stopped container leaves discovery, so its `up` ends instead of turning 0.
      - alert: ClickwiseWorkerDown
        expr: max_over_time(up{job="clickwise"}[15m]) unless up{job="clickwise"} == 1
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: Worker {{ $labels.instance }} does not answer.
          runbook: docs/operations.md#clickwiseworkerdown

      - alert: ClickwiseWorkerStalled
        expr: clickwise_stalled == 1
        labels: { severity: critical }
        annotations:
          summary: Worker {{ $labels.instance }} does not get through its input.
          runbook: docs/operations.md#clickwiseworkerstalled

      - alert: ClickwiseChoreFailing
        expr: clickwise_failing_chores > 0
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.chore }} fails on worker {{ $labels.instance }}.
          runbook: docs/operations.md#clickwisechorefailing

      - alert: ClickwiseWorkerNotReady
        expr: clickwise_ready == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Worker {{ $labels.instance }} is alive but not serving.
          runbook: docs/operations.md#clickwiseworkernotready

      - alert: ClickwiseWorkerRestarting
        expr: changes(process_start_time_seconds{job="clickwise"}[30m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: Worker {{ $labels.instance }} keeps restarting.
          runbook: docs/operations.md#clickwiseworkerrestarting

      - alert: ClickwiseRebalancing
        expr: max(increase(clickwise_rebalances_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Partitions keep moving between workers.
          runbook: docs/operations.md#clickwiserebalancing

      - alert: ClickwiseWeakTopic
        expr: max by (topic) (clickwise_weak_topic{lacks="replicas"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One lost broker can lose records of {{ $labels.topic }}.
          runbook: docs/operations.md#clickwiseweaktopic

      # A backfill has a large lag that shrinks, which is healthy.
      - alert: ClickwiseFallingBehind
        expr: >-
          sum by (stage) (clickwise_lag_records) > 1000
          and sum by (stage) (delta(clickwise_lag_records[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The backlog of the {{ $labels.stage }} stage is growing.
          runbook: docs/operations.md#clickwisefallingbehind

      - alert: ClickwiseListsLate
        expr: histogram_quantile(0.99, sum by (le) (rate(clickwise_event_to_list_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Lists trail their events by over 5 seconds.
          runbook: docs/operations.md#clickwiselistslate

      - alert: ClickwiseModelStale
        expr: >-
          clickwise_model_age_seconds > 300
          and on () sum(rate(clickwise_events_total{kind=~"view|click|like|cart|purchase"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Events arrive, but the model on {{ $labels.instance }} does not change.
          runbook: docs/operations.md#clickwisemodelstale

      - alert: ClickwiseNoEvents
        expr: >-
          sum(increase(clickwise_events_total[30m])) == 0
          and sum(increase(clickwise_events_total[6h])) > 1000
        labels: { severity: warning }
        annotations:
          summary: Events have stopped arriving.
          runbook: docs/operations.md#clickwisenoevents

      # Against the clicks that the hour's events should have brought, so that a quiet night is no alarm.
      - alert: ClickwiseNoClicks
        expr: >-
          sum by (placement) (increase(clickwise_clicks_total[1h])) == 0
          and sum by (placement) (increase(clickwise_clicks_total[1d]))
          * scalar(sum(increase(clickwise_events_total[1h])) / sum(increase(clickwise_events_total[1d]))) > 20
        labels: { severity: warning }
        annotations:
          summary: Nobody clicks on the placement {{ $labels.placement }} any more.
          runbook: docs/operations.md#clickwisenoclicks

      - alert: ClickwiseFeedStopped
        expr: >-
          sum(increase(clickwise_catalog_updates_total[26h])) == 0
          and count(count_over_time((sum(increase(clickwise_catalog_updates_total[1d])) > 0)[7d:1d]) >= 3)
        labels: { severity: warning }
        annotations:
          summary: The catalog's daily feed has stopped.
          runbook: docs/operations.md#clickwisefeedstopped

      - alert: ClickwiseRejecting
        expr: sum(rate(clickwise_rejects_total[5m])) > 0.05 * sum(rate(clickwise_events_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5 records are rejected for every 100 events.
          runbook: docs/operations.md#clickwiserejecting

      - alert: ClickwiseHttpErrors
        expr: >-
          sum(rate(clickwise_http_requests_total{route=~"/v1/.*",code=~"5.."}[5m]))
          > 0.02 * sum(rate(clickwise_http_requests_total{route=~"/v1/.*"}[5m]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 2% of HTTP requests fail.
          runbook: docs/operations.md#clickwisehttperrors

      - alert: ClickwiseHitRateFell
        expr: >-
          sum(rate(clickwise_list_hits_total[1h])) / sum(rate(clickwise_list_chances_total[1h]))
          < 0.5 * sum(rate(clickwise_list_hits_total[1d])) / sum(rate(clickwise_list_chances_total[1d]))
          and sum(increase(clickwise_list_chances_total[1h])) > 1000
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Lists hold what users open next half as often as usual.
          runbook: docs/operations.md#clickwisehitratefell
