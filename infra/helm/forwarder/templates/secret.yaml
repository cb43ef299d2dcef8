{{- if and .Values.existingSecret .Values.token }}
{{- fail "set token or existingSecret, not both" }}
{{- else if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "forwarder.metadata" . | nindent 2 }}
data:
  token: {{ include "forwarder.encodedToken" . | quote }}
  {{- /* Never derived from the token, which the service knows. */}}
  hash-key: {{ get (include "forwarder.stored" . | fromJson) "hash-key" | default (randAlphaNum 43 | b64enc) | quote }}
{{- end }}
