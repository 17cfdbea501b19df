{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "upgrade-auditor.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "upgrade-auditor.labels" . | nindent 6 }}
  # Egress is left open, as no portable selector matches the API server.
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 9746
      from:
        {{- toYaml .Values.networkPolicy.from | nindent 8 }}
{{- end }}
