apiVersion: v1
kind: Secret
metadata: {{- include "service.metadata" . | nindent 2 }}
{{- with .Values.settings }}
data:
  {{- range $name, $value := . }}
  {{ $name }}: {{ $value | trim | b64enc | quote }}
  {{- end }}
{{- end }}
