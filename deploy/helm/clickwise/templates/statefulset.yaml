{{- $name := include "clickwise.name" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "clickwise.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ if .Values.broker }}{{ .Values.workers }}{{ else }}{{ min 1 .Values.workers }}{{ end }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "clickwise.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "clickwise.labels" . | nindent 8 }}
      annotations:
        # Settings are read at the start, so a change must replace the pods.
        checksum/settings: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "clickwise.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: clickwise
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --state, /state/clickwise, --config, /etc/clickwise/clickwise.toml]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: CLICKWISE_HTTP_ADVERTISED_URL, value: "http://$(POD_NAME).{{ $name }}-pods.{{ .Release.Namespace }}.svc:8080" }
            - { name: CLICKWISE_PORT, value: "8080" }
            - { name: CLICKWISE_BROKER, value: {{ .Values.broker | quote }} }
            - { name: TOKEN_FILE, value: "" }
          envFrom:
            - secretRef: { name: {{ .Values.existingSecret | default $name | quote }} }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          # When Kafka is away every worker stalls, and they can all still give lists. The alert reports it.
          readinessProbe:
            httpGet: { path: "/readyz?stalled=ok", port: http }
            periodSeconds: 3
            timeoutSeconds: 3
          lifecycle:
            # The Service goes on sending requests for a moment after a pod is told to stop.
            preStop: { exec: { command: [sleep, "5"] } }
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /state }
            - { name: settings, mountPath: /etc/clickwise, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.filesSecret }}
            - { name: files, mountPath: /etc/clickwise-files, readOnly: true }
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ $name }} } }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.filesSecret }}
        - { name: files, secret: { secretName: {{ quote . }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . }}
        {{- end }}
        resources: { requests: { storage: {{ .Values.storage.size }} } }
