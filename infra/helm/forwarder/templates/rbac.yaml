apiVersion: v1
kind: ServiceAccount
metadata: {{- include "forwarder.metadata" . | nindent 2 }}

{{- $namespaced := not (empty .Values.namespaces) }}
{{- $access := get (.Files.Get "generated/access.yaml" | fromYaml) (ternary "namespaced" "clusterWide" $namespaced) }}
{{- $rules := dict "cluster" list "namespace" list }}
{{- range concat (list "read") (ternary (list "secrets") list .Values.readSecrets) .Values.allow }}
{{- range $scope, $added := get $access . }}
{{- $_ := set $rules $scope (concat (get $rules $scope) $added) }}
{{- end }}
{{- end }}
{{- $watchedIn := ternary "namespace" "cluster" $namespaced }}
{{- range .Values.extraKinds }}
{{- if and (eq .resource "secrets") (not .group) }}{{ fail "extraKinds cannot name Secrets; set readSecrets" }}{{ end }}
{{- $rule := dict "apiGroups" (list (.group | default "")) "resources" (list .resource) "verbs" (list "list" "watch") }}
{{- $_ := set $rules $watchedIn (append (get $rules $watchedIn) $rule) }}
{{- end }}

{{- /* The empty name stands for cluster scope. */}}
{{- range $namespace := prepend .Values.namespaces "" }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- /* Releases of one name in two namespaces must not share a role. */}}
{{- $metadata := dict "name" (printf "%s:%s" $.Release.Name $.Release.Namespace) "labels" (include "forwarder.labels" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
{{- with empty $namespace | ternary $rules.cluster $rules.namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
