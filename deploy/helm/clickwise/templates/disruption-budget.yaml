{{- if and .Values.broker (gt (int .Values.workers) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "clickwise.name" . }}
  labels: {{- include "clickwise.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "clickwise.selector" . | nindent 6 }}
{{- end }}
