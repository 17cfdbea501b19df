apiVersion: v1
kind: Service
metadata:
  {{- include "upgrade-auditor.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "upgrade-auditor.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 9746
      targetPort: metrics
