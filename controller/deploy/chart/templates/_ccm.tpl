{{/* What cloud controller managers have in common. */}}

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

{{- define "lbsim.ccmArgs" -}}
- --controllers={{ ternary "*" "service" .own.manageNodes }}
{{- with .Values.loadBalancerClass }}
- --load-balancer-class={{ . }}
{{- end }}
{{- $fallback := .Values.fallbackMaster }}
{{- if eq $fallback "auto" }}
{{- $fallback = ternary "https://127.0.0.1:6443" "" (and .own.hostNetwork .own.controlPlaneOnly) }}
{{- end }}
{{- with $fallback }}
- {{ printf "--fallback-master=%s" . | quote }}
{{- end }}
- --resync-period={{ .Values.resyncPeriod }}
- --leader-elect-resource-namespace={{ .own.leaseNamespace }}
- --leader-elect-resource-name={{ include "lbsim.leaseName" . }}
- {{ printf "--bind-address=%s" .own.bindAddress | quote }}
- --secure-port={{ .Values.port }}
- --logging-format={{ .Values.logging.format }}
- --v={{ .Values.logging.verbosity }}
{{- end }}

{{- define "lbsim.ccmRules" -}}
- {apiGroups: [""], resources: [services], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [services/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{ include "lbsim.reviewRules" . }}
{{- if .own.manageNodes }}
- {apiGroups: [""], resources: [nodes], verbs: [patch, delete]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- end }}

{{- define "lbsim.ccmLeaseRole" -}}
{{ include "lbsim.leaseRole" (list .own.leaseNamespace (include "lbsim.leaseName" .)) }}
{{- end }}
