# Alerts go to a queue of their own. The rest is spread over two queues, which
# doubles the limit of 2,000 messages a second.
input:
  file:
    paths: ['${INPUT_FILE:config/sample.jsonl}']

output:
  switch:
    # Without this, a row that matches no case is dropped.
    strict_mode: true
    cases:
      - check: this.kind == "alert"
        output:
          resource: alerts
      - output:
          broker:
            # The default, fan_out, would send each row to both.
            pattern: round_robin
            outputs:
              - resource: shard_0
              - resource: shard_1

output_resources:
  - label: alerts
    azure_queue_storage_seatunnel:
      queue_name: ${QUEUE_NAME:events}-alerts
      authentication_type: connection_string
      connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
  - label: shard_0
    azure_queue_storage_seatunnel:
      queue_name: ${QUEUE_NAME:events}-0
      authentication_type: connection_string
      connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
  - label: shard_1
    azure_queue_storage_seatunnel:
      queue_name: ${QUEUE_NAME:events}-1
      authentication_type: connection_string
      connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
