# Prometheus rules for a scrape job named azqueue-connect. See docs/deploying.md.
#
# A counter can rise before its first scrape, which increase() does not see.
# So a rule for rare events also fires on a series that is new and above zero.
groups:
  - name: azqueue-connect
    rules:
      - alert: AzqueueDown
        expr: up{job="azqueue-connect"} == 0 or absent(up{job="azqueue-connect"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A process is down or cannot be scraped. Read its log.

      - alert: AzqueueNotSending
        expr: |
          sum by (job, instance) (rate(azure_queue_rows_sent[5m])) == 0
          and on (job, instance) (redpanda_lag > 0 or azure_queue_in_flight > 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Rows are waiting, and none is being stored. The log names the cause.

      - alert: AzqueueDestinationFailing
        expr: |
          sum by (job, instance, code) (rate(azure_queue_rows_rejected{
            code=~"auth_failed|queue_not_found|queue_unavailable|container_not_found|timeout|dead_letter_failed"
          }[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Sends keep failing with {{ $labels.code }}. The log gives the cure.

      - alert: AzqueueManyRetries
        expr: |
          sum by (job, instance, reason) (rate(azure_queue_retries[5m]))
          > on (job, instance) group_left 0.05 * sum by (job, instance) (rate(azure_queue_messages_sent[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of sends are retried as {{ $labels.reason }}. For throttled, set pack or use more queues.

      - alert: AzqueueDeadLetters
        expr: |
          increase(azure_queue_rows_dead_lettered[1h]) > 0
          or (azure_queue_rows_dead_lettered > 0 unless azure_queue_rows_dead_lettered offset 1h)
        labels: {severity: warning}
        annotations:
          summary: Rows became dead letters in the last hour. Each letter gives its reason.

      - alert: AzqueuePartitionPaused
        expr: redpanda_partitions_paused > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A bad row holds up a Kafka partition. Set dead_letter, or mend the row with a mapping.

      - alert: AzqueueRecordsLost
        expr: |
          increase(redpanda_records_lost[1h]) > 0
          or (redpanda_records_lost > 0 unless redpanda_records_lost offset 1h)
        labels: {severity: critical}
        annotations:
          summary: Kafka removed records before they were read. The log gives their offsets.

      - alert: AzqueueLagGrowing
        expr: |
          sum by (job) (redpanda_lag) > 10000
          and sum by (job) (redpanda_lag) > sum by (job) (redpanda_lag offset 10m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Rows reach Kafka faster than they are sent. Set pack or use more queues.

      - alert: AzqueueNotDraining
        expr: |
          max by (job, label, path) (azure_queue_depth) > 0
          and sum by (job, label, path) (rate(azure_queue_messages_deleted[5m])) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The queue holds messages, and no reader deletes any. The log names the cause.

      - alert: AzqueuePoisonMessages
        expr: |
          increase(azure_queue_messages_poisoned[1h]) > 0
          or (azure_queue_messages_poisoned > 0 unless azure_queue_messages_poisoned offset 1h)
        labels: {severity: warning}
        annotations:
          summary: Messages moved to the poison queue in the last hour. The log gives their IDs.

      - alert: AzqueueLeasesLost
        expr: rate(azure_queue_leases_lost[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Leases keep being lost, so rows repeat. Let the credential update messages, or raise visibility_timeout_seconds.
