# For a build that imports only the output, and so has the engine's file input. That
# one drops a rejected row and exits 0, so no rejection may reach it: retry waits out
# an outage, and dead_letter takes the bad rows.
input:
  file:
    paths: ['${INPUT_FILE:config/sample.jsonl}']
    scanner:
      lines:
        # The engine abandons a file at a longer line, and its default is 64 KiB.
        max_buffer_size: 1073741824

output:
  retry:
    output:
      azure_queue_storage_seatunnel:
        queue_name: ${QUEUE_NAME:events}
        authentication_type: connection_string
        connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
        dead_letter:
          file:
            path: '${DEAD_LETTER_FILE:rejected.jsonl}'

# On shutdown, the engine waits three quarters of this time for sends to finish.
shutdown_timeout: 80s
