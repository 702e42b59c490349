# Kafka to a queue, in production. Run one process for each share of the partitions.
input:
  redpanda:
    seed_brokers: ["${KAFKA_BROKERS}"]
    topics: ["${KAFKA_TOPIC}"]
    consumer_group: ${KAFKA_GROUP:azqueue-connect}

pipeline:
  processors:
    # A tombstone passes through untouched, and the output skips it.
    - mapping: |
        root = if !@kafka_tombstone_message {
          this.assign({"kafka_id": "%s/%d/%d".format(@kafka_topic, @kafka_partition, @kafka_offset)})
        }

output:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    dead_letter:
      file:
        path: '${DEAD_LETTER_FILE:rejected.jsonl}'

# /metrics, /ready and /ping. In a container, set HTTP_ADDRESS to 0.0.0.0:4195.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

metrics:
  prometheus:
    add_process_metrics: true
