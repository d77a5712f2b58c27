{{- if .Values.hub.enabled }}
{{- $self := list . "hub" -}}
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
    - { name: api, port: 80, targetPort: api }
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  strategy: { type: Recreate }
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
    spec:
      {{- include "berth.pod" (list . 1000) | nindent 6 }}
      containers:
        - name: hub
          {{- include "berth.container" . | nindent 10 }}
          args: {{ concat (list "hub" "--listen=:8090") .Values.hub.args | toJson }}
          env:
            {{- include "berth.databaseEnv" (list . .Values.database.urlSecret "berth") | nindent 12 }}
            - name: BERTH_HUB_SECRET
              valueFrom:
                secretKeyRef: { name: {{ .Values.hub.adminSecret | default (print .Release.Name "-hub") | quote }}, key: secret }
          ports:
            - { name: api, containerPort: 8090 }
          {{- include "berth.probes" (list "HTTP" "/readyz") | nindent 10 }}
          resources: {{ toJson .Values.hub.resources }}
{{- end }}
