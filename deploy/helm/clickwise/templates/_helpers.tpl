{{- define "clickwise.name" -}}
{{- ternary .Release.Name (printf "%s-clickwise" .Release.Name) (contains "clickwise" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "clickwise.selector" -}}
app.kubernetes.io/name: clickwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "clickwise.labels" -}}
{{ include "clickwise.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
