{{- define "upgrade-auditor.labels" -}}
app.kubernetes.io/name: upgrade-auditor
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* Ends with the labels, so that a template can add more. */}}
{{- define "upgrade-auditor.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "upgrade-auditor.labels" . | nindent 2 }}
{{- end }}
