{{- define "lbsim.equinix" -}}
{{- $values := .Values.equinix -}}
{{- $mode := required "set equinix.loadBalancer, which decides the controller's rights" $values.loadBalancer | urlParse -}}
args:
  - --cloud-provider=equinixmetal
  - --cloud-config=/etc/cloud-sa/cloud-sa.json
  {{- include "lbsim.ccmArgs" . | nindent 2 }}
env:
  - {name: METAL_LOAD_BALANCER, value: {{ $values.loadBalancer | quote }}}
  {{- with $values.eipTag }}
  - {name: METAL_EIP_TAG, value: {{ quote . }}}
  {{- end }}
  {{- with $values.loadBalancerID }}
  - {name: METAL_LOAD_BALANCER_ID, value: {{ quote . }}}
  {{- end }}
volumes:
  - name: cloud-config
    secret:
      secretName: {{ $values.configSecret.name | quote }}
      items: [{key: {{ $values.configSecret.key | quote }}, path: cloud-sa.json}]
volumeMounts:
  - {name: cloud-config, mountPath: /etc/cloud-sa, readOnly: true}
clusterRules:
  {{- include "lbsim.ccmRules" . | nindent 2 }}
  # Its UID marks what belongs to this cluster.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  {{- if and (has $mode.scheme (list "metallb" "kube-vip" "empty")) (not .own.manageNodes) }}
  # Each Node's BGP peers are published in its annotations.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- if eq $mode.scheme "emlb" }}
  # Under externalTrafficPolicy Local, only Nodes with a pod are origins.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  {{- end }}
roles:
  {{- include "lbsim.ccmLeaseRole" . | nindent 2 }}
  {{- if eq $mode.scheme "metallb" }}
  {{- include "lbsim.metallbRole" $mode | nindent 2 }}
  {{- end }}
  {{- if or $values.eipTag $values.loadBalancerID }}
  {{- include "lbsim.controlPlaneRoles" . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Takes the parsed URL. */}}
{{- define "lbsim.metallbRole" -}}
{{- $path := trimAll "/" .path | split "/" -}}
- namespace: {{ $path._0 | default "metallb-system" | quote }}
  {{- if regexMatch "(^|&)crdConfiguration=(1|t|T|true|True|TRUE)(&|$)" .query }}
  name: metallb-resources
  rules:
    - apiGroups: [metallb.io]
      resources: [ipaddresspools, bgppeers, bgpadvertisements]
      verbs: [list, create, patch, delete]
  {{- else }}
  name: metallb-config
  rules:
    - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $path._1 | default "config" | quote }}], verbs: [list, patch]}
  {{- end }}
{{- end }}

{{/* The API server's endpoints are mirrored into a Service in kube-system. */}}
{{- define "lbsim.controlPlaneRoles" -}}
{{- $mirror := "cloud-provider-equinix-metal-kubernetes-external" -}}
- name: api-server-endpoints
  namespace: default
  rules:
    - {apiGroups: [""], resources: [endpoints], resourceNames: [kubernetes], verbs: [list, watch]}
- name: api-server-mirror
  namespace: kube-system
  rules:
    # They are created by server-side apply, which RBAC can limit by name.
    - {apiGroups: [""], resources: [services], resourceNames: [{{ $mirror }}], verbs: [create]}
    - {apiGroups: [""], resources: [endpoints], resourceNames: [{{ $mirror }}], verbs: [list, create, patch]}
    - {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [{{ $mirror }}], verbs: [list, create, patch]}
{{- end }}
