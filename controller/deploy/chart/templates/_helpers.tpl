{{/* For objects outside the release's namespace, where two releases of one name would collide. */}}
{{- define "lbsim.sharedName" -}}
{{- printf "%s:%s:%s" .Chart.Name .Release.Namespace .Release.Name -}}
{{- end }}

{{- define "lbsim.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lbsim.labels" -}}
{{ include "lbsim.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/*
The values with each `auto` and each empty default settled, as YAML.

A program has a file _<provider>.tpl, whose template `lbsim.<provider>` is given these as `.own`. It yields `args`
and, as needed, `env`, `volumes`, `volumeMounts`, `clusterRules` and `roles` (each a `name`, `namespace` and `rules`).
*/}}
{{- define "lbsim.settled" -}}
{{- $provider := .Values.provider -}}
{{- $isCloud := has $provider (list "cloudscale" "equinix") -}}
{{- if and (not $isCloud) (or .Values.loadBalancerClass (eq (toString .Values.manageNodes) "true") .Values.lease.name) -}}
{{- fail (printf "loadBalancerClass, manageNodes and lease.name do not apply to %s" $provider) -}}
{{- end -}}
{{- $own := dict
  "kind" (ternary "DaemonSet" "Deployment" $isCloud)
  "replicas" (ternary 1 2 (eq $provider "nodeport"))
  "controlPlaneOnly" $isCloud
  "hostNetwork" $isCloud
  "priorityClassName" (ternary "system-cluster-critical" "" $isCloud)
  "manageNodes" (and $isCloud (not .Values.loadBalancerClass))
-}}
{{- range $key := keys $own -}}
{{- if ne (toString (get $.Values $key)) "auto" }}{{ $_ := set $own $key (get $.Values $key) }}{{ end -}}
{{- end -}}
{{- $address := .Values.bindAddress | default (ternary "127.0.0.1" "0.0.0.0" $own.hostNetwork) -}}
{{ toYaml $own }}
isCloud: {{ $isCloud }}
scheme: {{ ternary "http" "https" (eq $provider "nodeport") }}
leaseNamespace: {{ .Values.lease.namespace | default (ternary "kube-system" .Release.Namespace $isCloud) | quote }}
bindAddress: {{ $address | quote }}
listenAddress: {{ printf (ternary "[%s]:%d" "%s:%d" (contains ":" $address)) $address (int .Values.port) | quote }}
{{- end }}

{{/* The settled values, and what the chosen program adds to them, as YAML. */}}
{{- define "lbsim.program" -}}
{{- $settled := include "lbsim.settled" . -}}
{{ $settled }}
{{ include (printf "lbsim.%s" .Values.provider) (dict "Values" .Values "Release" .Release "own" (fromYaml $settled)) }}
{{- end }}

{{/* Takes the Lease's namespace and name. */}}
{{- define "lbsim.leaseRole" -}}
- name: lease
  namespace: {{ index . 0 | quote }}
  rules:
    # RBAC cannot limit a create by name.
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ index . 1 | quote }}], verbs: [get, update]}
{{- end }}

{{/* To ask the API server who may read the metrics. */}}
{{- define "lbsim.reviewRules" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}

{{/* Takes the program. */}}
{{- define "lbsim.probe" -}}
httpGet:
  {{- if not (has .bindAddress (list "0.0.0.0" "::")) }}
  {{- if not .hostNetwork }}
  {{- fail "without hostNetwork, bindAddress must be 0.0.0.0 or ::, or the kubelet cannot probe the pod" }}
  {{- end }}
  host: {{ .bindAddress | quote }}
  {{- end }}
  scheme: {{ upper .scheme }}
  port: {{ .scheme }}
  path: /healthz
timeoutSeconds: 5
{{- end }}
