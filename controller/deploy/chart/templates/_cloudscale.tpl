{{- define "lbsim.cloudscale" -}}
args: {{- include "lbsim.ccmArgs" . | nindent 2 }}
env:
  - name: CLOUDSCALE_ACCESS_TOKEN
    valueFrom: {secretKeyRef: {{ toJson .Values.cloudscale.tokenSecret }}}
  - {name: CLOUDSCALE_API_URL, value: {{ .Values.cloudscale.apiUrl | quote }}}
  - {name: CLOUDSCALE_API_TIMEOUT, value: {{ .Values.cloudscale.timeoutSeconds | quote }}}
clusterRules: {{- include "lbsim.ccmRules" . | nindent 2 }}
roles: {{- include "lbsim.ccmLeaseRole" . | nindent 2 }}
{{- end }}
