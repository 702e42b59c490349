# Empties a queue into a JSON Lines file, and then ends.
input:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    stop_when_empty: true

output:
  file:
    path: '${OUTPUT_FILE:received.jsonl}'
