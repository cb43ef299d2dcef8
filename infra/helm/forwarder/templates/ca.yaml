{{- if .Values.caCertificates }}
{{- if contains "PRIVATE KEY" .Values.caCertificates }}
{{- fail "caCertificates holds a private key, which must not go into a ConfigMap" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "forwarder.metadata" . | nindent 2 }}
data:
  ca.pem: {{ .Values.caCertificates | quote }}
{{- end }}
