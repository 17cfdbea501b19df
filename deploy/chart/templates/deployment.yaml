{{- define "upgrade-auditor.probe" -}}
{{- if .secured -}}
{{/* The kubelet has no credentials, so it can only knock. */ -}}
tcpSocket:
  port: metrics
{{- else -}}
httpGet:
  path: {{ .path }}
  port: metrics
{{- end }}
timeoutSeconds: 5
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "upgrade-auditor.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "upgrade-auditor.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "upgrade-auditor.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      automountServiceAccountToken: {{ not .Values.kubeconfigSecret }}
      # No runAsUser or fsGroup: OpenShift assigns its own, and elsewhere the image's user applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: upgrade-auditor
          image: {{ .Values.image | quote }}
          args:
            - serve
            - --listen=:9746
            - --log-format=json
            - --config=/etc/upgrade-auditor/config/config.yaml
            {{- if .Values.readSecrets }}
            - --read-secrets
            {{- end }}
            {{- if .Values.kubeconfigSecret }}
            - --kubeconfig=/etc/upgrade-auditor/kubeconfig/kubeconfig
            {{- end }}
            {{- if .Values.webConfigSecret }}
            - --web-config-file=/etc/upgrade-auditor/web/web-config.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9746
          livenessProbe:
            {{- include "upgrade-auditor.probe" (dict "path" "/healthz" "secured" .Values.webConfigSecret) | nindent 12 }}
          readinessProbe:
            {{- include "upgrade-auditor.probe" (dict "path" "/readyz" "secured" .Values.webConfigSecret) | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- $secrets := dict "kubeconfig" .Values.kubeconfigSecret "web" .Values.webConfigSecret }}
          volumeMounts:
            - name: config
              mountPath: /etc/upgrade-auditor/config
              readOnly: true
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - name: {{ $name }}
              mountPath: /etc/upgrade-auditor/{{ $name }}
              readOnly: true
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
        {{- end }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
