# Azure Event Hubs to a queue, through its Kafka endpoint. The topic is the event hub.
input:
  redpanda:
    seed_brokers: ["${EVENT_HUBS_BROKER}"] # mynamespace.servicebus.windows.net:9093
    topics: ["${EVENT_HUB_NAME}"]
    consumer_group: ${KAFKA_GROUP:azqueue-connect}
    tls:
      enabled: true
    sasl:
      - mechanism: PLAIN
        username: $ConnectionString # these very letters
        password: "${EVENT_HUBS_CONNECTION_STRING}"

output:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
