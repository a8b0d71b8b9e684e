# Build the image from the repository's Dockerfile, and push it where the cluster can pull it.
image:
  repository: clickwise
  tag: "" # the chart's appVersion by default
  pullPolicy: IfNotPresent
  pullSecrets: []

# Kafka's bootstrap servers. Without them, one pod runs the embedded service, and its volume is the only copy.
broker: ""
workers: 2

# The text of clickwise.toml. Helm's --set-file settings=clickwise.toml fills it from a file.
settings: ""

# Secret variables. One of CLICKWISE_HTTP_TOKEN and CLICKWISE_HTTP_KEYS is required, and Kafka may need
# CLICKWISE_KAFKA_PASSWORD. Name a Secret that holds them, or list them here for the chart to make one.
existingSecret: ""
secrets: {}
# A Secret of files, such as Kafka's certificates. They appear in /etc/clickwise-files.
filesSecret: ""

storage:
  size: 10Gi
  className: ""

# A worker uses about one core.
resources:
  requests: { cpu: "1", memory: 1Gi }
  limits: { memory: 4Gi }

service:
  type: ClusterIP
  port: 8080

# Both need the Prometheus Operator.
monitoring:
  serviceMonitor: false
  rules: false
  labels: {}

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
