# The most rows through one queue: packed and compressed. A row that is still too
# large goes to a blob container, which must exist.
input:
  file:
    paths: ['${INPUT_FILE:config/sample.jsonl}']

output:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    pack:
      enabled: true
    compression: gzip
    message_encoding: base64
    large_rows:
      container: ${CONTAINER_NAME:large-rows}
