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

{{/* "true", or empty. */}}
{{- define "lbsim.managesNodes" -}}
{{- $setting := toString .Values.manageNodes -}}
{{- if or (eq $setting "true") (and (eq $setting "auto") (not .Values.loadBalancerClass)) }}true{{ end -}}
{{- end }}

{{/* The same default as the controller's own, so that replicas installed in other ways share the Lease. */}}
{{- define "lbsim.leaseName" -}}
{{- $class := .Values.loadBalancerClass -}}
{{- if .Values.lease.name -}}
{{ .Values.lease.name }}
{{- else if $class -}}
lbsim-{{ regexReplaceAll "[/._]" (lower $class) "-" | trunc 48 }}-{{ adler32sum $class }}
{{- else -}}
cloud-controller-manager
{{- end -}}
{{- end }}

{{- define "lbsim.bindAddress" -}}
{{- .Values.bindAddress | default (ternary "127.0.0.1" "0.0.0.0" .Values.hostNetwork) -}}
{{- end }}

{{- define "lbsim.probe" -}}
{{- $address := include "lbsim.bindAddress" . -}}
httpGet:
  {{- if not (has $address (list "0.0.0.0" "::")) }}
  {{- if not .Values.hostNetwork }}
  {{- fail "without hostNetwork, bindAddress must be 0.0.0.0 or ::, or the kubelet cannot probe the pod" }}
  {{- end }}
  host: {{ $address | quote }}
  {{- end }}
  scheme: HTTPS
  port: https
  path: /healthz
timeoutSeconds: 5
{{- end }}
