# Run with: promtool test rules deploy/alerts_test.yaml
# Each case names every alert that fires, so a rule that fires wrongly fails it too.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy process, at the queue's limit or idle
    interval: 1m
    input_series:
      - &up {series: 'up{job="azqueue-connect", instance="a"}', values: 1x120}
      - {series: 'azure_queue_rows_sent{instance="a"}', values: 0+1000x120}
      - {series: 'azure_queue_messages_sent{instance="a"}', values: 0+1000x120}
      - {series: 'azure_queue_retries{instance="a", reason="throttled"}', values: 0+30x120}
      - {series: 'azure_queue_rows_rejected{instance="a", code="not_json"}', values: 0+1x120}
      - {series: 'azure_queue_rows_dead_lettered{instance="a"}', values: 0x120}
      - {series: 'azure_queue_in_flight{instance="a"}', values: 100x120}
      - {series: 'redpanda_lag{instance="a"}', values: 900000-1000x120}
      - {series: 'redpanda_partitions_paused{instance="a"}', values: 0x120}
      - {series: 'redpanda_records_lost{instance="a"}', values: 0x120}
      - {series: 'azure_queue_depth{instance="a"}', values: 500x120}
      - {series: 'azure_queue_messages_deleted{instance="a"}', values: 0+1000x120}
      - {series: 'azure_queue_messages_poisoned{instance="a"}', values: 0x120}
      - {series: 'azure_queue_leases_lost{instance="a"}', values: 0x40 1x80}
      - {series: 'azure_queue_rows_sent{instance="idle"}', values: 7x120}
      - {series: 'azure_queue_in_flight{instance="idle"}', values: 0x120}
      - {series: 'redpanda_lag{instance="idle"}', values: 0x120}
      - {series: 'azure_queue_depth{instance="idle"}', values: 500x120}
      - {series: 'azure_queue_messages_deleted{instance="idle"}', values: 0x120}
    promql_expr_test:
      - expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 45m
        exp_samples: []

  - name: a process that is down
    interval: 1m
    input_series:
      - {series: 'up{job="azqueue-connect", instance="a"}', values: 1 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="AzqueueDown"}', value: 1}]}

  - name: no process at all
    interval: 1m
    input_series:
      - {series: 'up{job="another"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="AzqueueDown"}', value: 1}]}

  - name: a credential is revoked
    interval: 1m
    input_series:
      - *up
      - {series: 'azure_queue_rows_sent{instance="a", path="root.output"}', values: 0+100x5 500x60}
      - {series: 'azure_queue_rows_rejected{instance="a", code="auth_failed"}', values: 0x5 0+60x60}
      - {series: 'redpanda_lag{instance="a", path="root.input"}', values: 0x5 0+5000x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="AzqueueNotSending"}', value: 1}
          - {labels: '{alertname="AzqueueDestinationFailing"}', value: 1}
          - {labels: '{alertname="AzqueueLagGrowing"}', value: 1}

  - name: sends hang, with no Kafka input
    interval: 1m
    input_series:
      - *up
      - {series: 'azure_queue_rows_sent{instance="a"}', values: 0x30}
      - {series: 'azure_queue_in_flight{instance="a"}', values: 100x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="AzqueueNotSending"}', value: 1}]}

  - name: a tenth of the sends is throttled
    interval: 1m
    input_series:
      - *up
      - {series: 'azure_queue_messages_sent{instance="a"}', values: 0+1000x30}
      - {series: 'azure_queue_retries{instance="a", reason="throttled"}', values: 0+100x30}
      - {series: 'azure_queue_retries{instance="a", reason="network"}', values: 0+1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="AzqueueManyRetries"}', value: 1}]}

  - name: rare events fire for an hour, even if they come before the first scrape
    interval: 1m
    input_series:
      - *up
      - {series: 'azure_queue_rows_dead_lettered{instance="a"}', values: 0x5 1x100}
      - {series: 'azure_queue_rows_dead_lettered{instance="new"}', values: _x5 1x100}
      - {series: 'redpanda_records_lost{instance="a"}', values: 0x5 40x100}
      - {series: 'redpanda_records_lost{instance="new"}', values: _x5 40x100}
      - {series: 'azure_queue_messages_poisoned{instance="a"}', values: 0x5 1x100}
      - {series: 'azure_queue_messages_poisoned{instance="new"}', values: _x5 1x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="AzqueueDeadLetters"}', value: 2}
          - {labels: '{alertname="AzqueueRecordsLost"}', value: 2}
          - {labels: '{alertname="AzqueuePoisonMessages"}', value: 2}
      - {expr: *firing, eval_time: 70m, exp_samples: []}

  - name: a bad row pauses a partition
    interval: 1m
    input_series:
      - *up
      - {series: 'redpanda_partitions_paused{instance="a"}', values: 0 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="AzqueuePartitionPaused"}', value: 1}]}

  - name: a reader loses every lease
    interval: 1m
    input_series:
      - *up
      - {series: 'azure_queue_depth{instance="a"}', values: 500x30}
      - {series: 'azure_queue_messages_deleted{instance="a"}', values: 0x30}
      - {series: 'azure_queue_leases_lost{instance="a"}', values: 0+32x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="AzqueueNotDraining"}', value: 1}
          - {labels: '{alertname="AzqueueLeasesLost"}', value: 1}
