{{- $program := include "lbsim.program" . | fromYaml -}}
apiVersion: apps/v1
kind: {{ $program.kind }}
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lbsim.labels" . | nindent 4 }}
spec:
  {{- if eq $program.kind "Deployment" }}
  replicas: {{ $program.replicas }}
  {{- if $program.hostNetwork }}
  # An extra pod might find no node with the port free.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  {{- end }}
  selector:
    matchLabels: {{- include "lbsim.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lbsim.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "lbsim.podSpec" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: controller
          {{- include "lbsim.container" . | nindent 10 }}
          args:
            - {{ .Values.provider }}
            {{- concat $program.args .Values.extraArgs | toYaml | nindent 12 }}
          {{- with concat ($program.env | default list) .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: {{ $program.scheme }}, containerPort: {{ .Values.port }}}
          livenessProbe: {{- include "lbsim.probe" $program | nindent 12 }}
          readinessProbe: {{- include "lbsim.probe" $program | nindent 12 }}
          {{- with concat ($program.volumeMounts | default list) .Values.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with concat ($program.volumes | default list) .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
