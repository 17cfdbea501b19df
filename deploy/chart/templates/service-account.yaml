apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "upgrade-auditor.metadata" . | nindent 2 }}
