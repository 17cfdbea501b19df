{{- if not .Values.kubeconfigSecret }}
{{- $role := .Files.Get (ternary "files/role-read-secrets.yaml" "files/role.yaml" .Values.readSecrets) | fromYaml -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "upgrade-auditor.labels" . | nindent 4 }}
rules:
  {{- concat $role.rules .Values.rbac.extraRules | toYaml | nindent 2 }}
{{- end }}
