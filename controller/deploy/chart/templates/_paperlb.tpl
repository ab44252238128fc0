{{- define "lbsim.paperlb" -}}
args:
  - --leader-elect
  - --leader-elect-resource-namespace={{ .own.leaseNamespace }}
  - --resync-period={{ .Values.resyncPeriod }}
  - --health-probe-bind-address={{ .own.listenAddress }}
  - --metrics-bind-address={{ .own.listenAddress }}
  - --metrics-secure
  - --zap-encoder={{ ternary "json" "console" (eq .Values.logging.format "json") }}
  - --zap-log-level={{ ternary "debug" "info" (ge (int .Values.logging.verbosity) 4) }}
clusterRules:
  - {apiGroups: [""], resources: [services, nodes], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services/status], verbs: [patch]}
  # Some API servers ask for this of whoever makes a Service the blocking owner of an object.
  - {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [lb.paperlb.com], resources: [loadbalancers], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [lb.paperlb.com], resources: [loadbalancers/status], verbs: [patch]}
  {{- include "lbsim.reviewRules" . | nindent 2 }}
roles:
  {{- include "lbsim.leaseRole" (list .own.leaseNamespace "ccd53c55.paperlb.com") | nindent 2 }}
  - name: configs
    namespace: paperlb-system
    rules:
      - {apiGroups: [lb.paperlb.com], resources: [loadbalancerconfigs], verbs: [list, watch]}
{{- end }}
