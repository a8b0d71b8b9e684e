# The cases that span days, evaluated by the hour to keep them quick.
rule_files: [alerts.yml]
evaluation_interval: 1h

tests:
  # A feed on each of four days, the last after 84 hours.
  - interval: 1h
    input_series:
      - series: clickwise_catalog_updates_total
        values: 0x11 1x23 2x23 3x23 4x60
    alert_rule_test:
      - { alertname: ClickwiseFeedStopped, eval_time: 108h, exp_alerts: [] }
      - alertname: ClickwiseFeedStopped
        eval_time: 111h
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The catalog's daily feed has stopped.
              runbook: docs/operations.md#clickwisefeedstopped

  # A catalog that was loaded once is no feed.
  - interval: 1h
    input_series:
      - series: clickwise_catalog_updates_total
        values: 0x11 1x60
    alert_rule_test:
      - { alertname: ClickwiseFeedStopped, eval_time: 60h, exp_alerts: [] }
