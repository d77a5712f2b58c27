{{- if .Values.hub.enabled }}
{{- $self := list . "hub" -}}
{{- $tls := include "berth.tlsSecret" $self -}}
{{- $replicas := dig "replicas" 1 .Values.hub | int -}}
{{- if not .Values.hub.adminSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" $self | nindent 2 }}
data:
  secret: {{ include "berth.lastingSecret" (list . "hub" "secret") }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "berth.selector" $self | nindent 4 }}
  ports:
    - { name: api, port: {{ if $tls }}443{{ else }}80{{ end }}, targetPort: api }
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
    spec:
      {{- include "berth.pod" (list . 1000) | nindent 6 }}
      {{- include "berth.spread" $self | nindent 6 }}
      containers:
        - name: hub
          {{- include "berth.container" . | nindent 10 }}
          args:
            - hub
            - --listen=:8090
            {{- if $tls }}
            {{- include "berth.tlsFlags" . | nindent 12 }}
            {{- end }}
            {{- range .Values.hub.args }}
            - {{ toJson . }}
            {{- end }}
          env:
            {{- include "berth.databaseEnv" (list . .Values.database.urlSecret "berth") | nindent 12 }}
            - name: BERTH_HUB_SECRET
              valueFrom:
                secretKeyRef: { name: {{ .Values.hub.adminSecret | default (print .Release.Name "-hub") | quote }}, key: secret }
          ports:
            - { name: api, containerPort: 8090 }
          {{- include "berth.probes" (list (ternary "HTTP" "HTTPS" (empty $tls)) "/readyz") | nindent 10 }}
          resources: {{ toJson .Values.hub.resources }}
          {{- if $tls }}
          volumeMounts: {{- include "berth.tlsMounts" $self | indent 12 }}
      volumes: {{- include "berth.tlsVolumes" $self | indent 8 }}
          {{- end }}
{{- if gt $replicas 1 }}
---
{{ include "berth.disruptionBudget" $self }}
{{- end }}
{{- end }}
