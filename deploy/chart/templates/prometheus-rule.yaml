{{- if .Values.alerts.enabled }}
{{- $rules := .Files.Get "files/alerts.yaml" | replace "docs/runbooks.md" .Values.alerts.runbookURL }}
{{- $rules = regexReplaceAll `(by \(|labels\.)cluster\b` $rules (print "${1}" .Values.alerts.clusterLabel) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "upgrade-auditor.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}
