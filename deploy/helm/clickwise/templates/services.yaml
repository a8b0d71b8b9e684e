apiVersion: v1
kind: Service
metadata:
  name: {{ include "clickwise.name" . }}
  labels: {{- include "clickwise.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "clickwise.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
---
# Gives each pod a name, for the other workers and for Prometheus, whether or not it is ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "clickwise.name" . }}-pods
  labels: {{- include "clickwise.labels" . | nindent 4 }}
    app.kubernetes.io/component: pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "clickwise.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
