{{- /*
Helm deletes the roles together with the pods, which could then neither finish a deletion nor release the Lease.
This Job stops them first. `helm template` must not print it, as kubectl would run it at once: there `lookup` finds nothing.
*/}}
{{- if and (ne .Values.provider "nodeport") (lookup "v1" "Namespace" "" "kube-system") }}
{{- $resource := printf "%ss" (include "lbsim.program" . | fromYaml).kind | lower }}
{{- $name := printf "%s-pre-delete" (trunc 52 .Release.Name | trimSuffix "-") }}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "lbsim.labels" . | fromYaml) "annotations" $hook }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [{{ $resource }}], resourceNames: [{{ .Release.Name | quote }}], verbs: [get, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
{{- $_ := set $hook "helm.sh/hook-weight" "1" }}
{{- $_ := set $hook "helm.sh/hook-output-log-policy" "hook-failed" }}
apiVersion: batch/v1
kind: Job
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  backoffLimit: 0
  # A pod that could not start in time must not stop the controller later.
  activeDeadlineSeconds: 280
  template:
    spec:
      {{- include "lbsim.podSpec" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: pre-delete
          {{- include "lbsim.container" . | nindent 10 }}
          args:
            - pre-delete
            - --program={{ .Values.provider }}
            - --workload={{ $resource }}/{{ .Release.Name }}
            - --load-balancer-class={{ .Values.loadBalancerClass }}
{{- end }}
