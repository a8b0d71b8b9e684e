apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "clickwise.name" . }}
  labels: {{- include "clickwise.labels" . | nindent 4 }}
data:
  clickwise.toml: {{ .Values.settings | toJson }}
{{- if not .Values.existingSecret }}
{{- if not (or .Values.secrets.CLICKWISE_HTTP_TOKEN .Values.secrets.CLICKWISE_HTTP_KEYS) }}
{{- fail "Clickwise needs a key. Set existingSecret to a Secret that holds CLICKWISE_HTTP_TOKEN, or set secrets.CLICKWISE_HTTP_TOKEN." }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "clickwise.name" . }}
  labels: {{- include "clickwise.labels" . | nindent 4 }}
stringData:
  {{- range $name, $value := .Values.secrets }}
  {{ $name }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | toJson }}
  {{- end }}
{{- end }}
