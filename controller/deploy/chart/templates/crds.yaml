{{- if and (eq .Values.provider "paperlb") .Values.paperlb.installCRDs }}
{{- range .Files.Get "files/paperlb-crds.yaml" | required "files/paperlb-crds.yaml is missing" | splitList "\n---\n" }}
---
{{- /* Deleting a definition would delete every load balancer with it. */}}
{{ dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) | merge (fromYaml .) | toYaml }}
{{- end }}
{{- end }}
