# Kafka to a queue on AKS. Change the values marked CHANGE, and create the
# secret azqueue-connect with the key kafka-password. See docs/deploying.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: azqueue-connect
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000 # CHANGE
# It never calls Kubernetes. Workload identity mounts a token of its own.
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: azqueue-connect
data:
  stream.yaml: |
    input:
      redpanda:
        seed_brokers: ["${KAFKA_BROKERS}"]
        topics: ["${KAFKA_TOPIC}"]
        consumer_group: azqueue-connect
        tls:
          enabled: true
        sasl:
          - mechanism: SCRAM-SHA-512
            username: "${KAFKA_USERNAME}"
            # In a block, a password's quotes and backslashes stay as they are.
            password: |2-
              ${KAFKA_PASSWORD}

    output:
      azure_queue_storage_seatunnel:
        queue_name: "${QUEUE_NAME}"
        endpoint: "${QUEUE_ENDPOINT}"
        authentication_type: entra_id
        entra_id:
          # Workload identity sets this variable from the service account.
          client_id: "${AZURE_CLIENT_ID}"
        dead_letter:
          file:
            path: "${DEAD_LETTER_FILE}"

    # Probes and Prometheus come from outside the pod.
    http:
      address: 0.0.0.0:4195

    metrics:
      prometheus: {}

    shutdown_timeout: 80s
---
apiVersion: v1
kind: Service
metadata:
  name: azqueue-connect
  labels: {app.kubernetes.io/name: azqueue-connect}
spec:
  clusterIP: None
  # A pod that is not ready must still be scraped.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: azqueue-connect}
  ports:
    - {name: http, port: 4195}
---
# A StatefulSet, so that each pod's dead letters outlive it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: azqueue-connect
spec:
  serviceName: azqueue-connect
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: azqueue-connect}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: azqueue-connect
        azure.workload.identity/use: "true"
    spec:
      serviceAccountName: azqueue-connect
      # Longer than shutdown_timeout, so that sends finish and their offsets are committed.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: azqueue-connect
          image: registry.example/azqueue-connect:1.0.0 # CHANGE
          args: [run, /config/stream.yaml]
          env:
            - {name: KAFKA_BROKERS, value: "kafka.example:9093"} # CHANGE
            - {name: KAFKA_TOPIC, value: rows} # CHANGE
            - {name: KAFKA_USERNAME, value: azqueue-connect} # CHANGE
            - {name: KAFKA_PASSWORD_FILE, value: /secrets/kafka-password}
            - {name: QUEUE_ENDPOINT, value: "https://account.queue.example"} # CHANGE to https://ACCOUNT.queue.core.windows.net
            - {name: QUEUE_NAME, value: events} # CHANGE
            - {name: DEAD_LETTER_FILE, value: /data/rejected.jsonl}
          ports:
            - {name: http, containerPort: 4195}
          # Liveness does not depend on Azure or Kafka, since a restart mends no outage.
          livenessProbe:
            httpGet: {path: /ping, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: azqueue-connect}
        - name: secrets
          secret: {secretName: azqueue-connect, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
