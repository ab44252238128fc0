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
      serviceAccountName: {{ .Release.Name | quote }}
      hostNetwork: {{ $program.hostNetwork }}
      enableServiceLinks: false
      {{- with $program.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      nodeSelector:
        kubernetes.io/os: linux
        {{- if $program.controlPlaneOnly }}
        node-role.kubernetes.io/control-plane: ""
        {{- end }}
        {{- with .Values.nodeSelector }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
        {{- if or $program.isCloud $program.controlPlaneOnly }}
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        {{- end }}
        {{- if $program.manageNodes }}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        {{- end }}
        {{- with .Values.extraTolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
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
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with concat ($program.volumeMounts | default list) .Values.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with concat ($program.volumes | default list) .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
