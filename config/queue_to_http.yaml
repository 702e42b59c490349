# Posts each row of a queue to a worker. A message that is not JSON, or that the
# worker refuses five times, moves to the poison queue, which must exist.
input:
  azure_queue_storage_seatunnel:
    queue_name: ${QUEUE_NAME:events}
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    poison_queue: ${QUEUE_NAME:events}-poison

output:
  http_client:
    url: "${WORKER_URL}"
    verb: POST
    headers:
      Content-Type: application/json
    timeout: 30s
    # The queue gives a refused message again, so the client need not.
    retries: 0
    max_in_flight: 16
