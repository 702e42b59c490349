# Rows that are at fault go to a file, each with its error. The rest go to the queue.
input:
  file:
    paths: ['${INPUT_FILE:config/sample.jsonl}']

output:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    dead_letter:
      file:
        path: '${DEAD_LETTER_FILE:rejected.jsonl}'
