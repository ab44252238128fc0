{{- define "lbsim.nodeport" -}}
{{- $values := .Values.nodeport -}}
{{- $namespace := $values.lbNamespace | default .Release.Namespace -}}
{{- $watch := `{apiGroups: [""], resources: [services], verbs: [list, watch]}` -}}
args:
  - --lb-namespace={{ $namespace }}
  - --lb-name={{ $values.lbName }}
  - --namespaced={{ $values.namespaced }}
  - --expose-annotation-key={{ $values.exposeAnnotationKey }}
  - --envoy-sni-port={{ $values.sniPort }}
  - --envoy-tunneling-port={{ $values.tunnelingPort }}
  - --metrics-bind-address={{ .own.listenAddress }}
  - --log-format={{ ternary "JSON" "Console" (eq .Values.logging.format "json") }}
  - --log-debug={{ ge (int .Values.logging.verbosity) 4 }}
{{- if not $values.namespaced }}
clusterRules:
  - {{ $watch }}
{{- end }}
roles:
  - name: front
    namespace: {{ $namespace | quote }}
    rules:
      {{- if $values.namespaced }}
      - {{ $watch }}
      {{- end }}
      - {apiGroups: [""], resources: [services], resourceNames: [{{ $values.lbName | quote }}], verbs: [get, update]}
{{- end }}
