{{- $program := include "lbsim.program" . | fromYaml -}}
{{- $name := include "lbsim.sharedName" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lbsim.labels" . | nindent 4 }}
{{- $roles := $program.roles }}
{{- with $program.clusterRules }}
{{- $roles = prepend $roles (dict "rules" .) }}
{{- end }}
{{- range $role := $roles }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey $role "namespace") }}
{{- $metadata := dict "name" (list $name $role.name | compact | join ":") "labels" (include "lbsim.labels" $ | fromYaml) }}
{{- $metadata = merge $metadata (pick $role "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range $role.rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
