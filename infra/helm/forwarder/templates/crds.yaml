{{- if .Values.crds.install }}
{{- range .Files.Get "generated/crds.yaml" | fromYamlArray }}
{{- /* Deleting a CRD deletes its objects, and with them every Deployment that a Stack owns. */}}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
