apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lbsim.labels" . | nindent 4 }}
spec:
  {{- if eq .Values.kind "Deployment" }}
  replicas: {{ .Values.replicas }}
  {{- if .Values.hostNetwork }}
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
      hostNetwork: {{ .Values.hostNetwork }}
      enableServiceLinks: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      nodeSelector:
        kubernetes.io/os: linux
        {{- if .Values.controlPlaneOnly }}
        node-role.kubernetes.io/control-plane: ""
        {{- end }}
        {{- with .Values.nodeSelector }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        {{- if include "lbsim.managesNodes" . }}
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
            - --controllers={{ if include "lbsim.managesNodes" . }}*{{ else }}service{{ end }}
            {{- with .Values.loadBalancerClass }}
            - --load-balancer-class={{ . }}
            {{- end }}
            - --resync-period={{ .Values.resyncPeriod }}
            - --leader-elect-resource-namespace={{ .Values.lease.namespace }}
            - --leader-elect-resource-name={{ include "lbsim.leaseName" . }}
            - {{ printf "--bind-address=%s" (include "lbsim.bindAddress" .) | quote }}
            - --secure-port={{ .Values.port }}
            - --logging-format={{ .Values.logging.format }}
            - --v={{ .Values.logging.verbosity }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: CLOUDSCALE_ACCESS_TOKEN
              valueFrom:
                secretKeyRef: {{- toYaml .Values.cloudscale.tokenSecret | nindent 18 }}
            - name: CLOUDSCALE_API_URL
              value: {{ .Values.cloudscale.apiUrl | quote }}
            - name: CLOUDSCALE_API_TIMEOUT
              value: {{ .Values.cloudscale.timeoutSeconds | quote }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.port }}}
          livenessProbe: {{- include "lbsim.probe" . | nindent 12 }}
          readinessProbe: {{- include "lbsim.probe" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with .Values.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
