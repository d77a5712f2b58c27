{{- $self := list . "scheduler" -}}
{{- $config := include "berth.config" . -}}
{{- $read := fromYaml $config -}}
{{- $tls := include "berth.tlsSecret" $self -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" $self | nindent 2 }}
data:
  config.yaml: | {{- $config | nindent 4 }}
---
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
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
      annotations:
        # A change to these keys replaces the pods. Berth takes up any other while it runs.
        {{- $fluence := pick ($read.fluence | default dict) "producer" "consumer" }}
        {{- $requests := ($read.autoscaling | default dict).provisioningRequests }}
        checksum/config: {{ list $read.schedulerNames $read.workloadKinds $read.webhook $fluence $requests | toJson | sha256sum }}
    spec:
      {{- include "berth.pod" (list . 1000) | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}
      {{- include "berth.spread" $self | nindent 6 }}
      containers:
        - name: berth
          {{- include "berth.container" . | nindent 10 }}
          args:
            - serve
            - --listen=:8080
            - --config=/etc/berth/config/config.yaml
            {{- if $tls }}
            {{- include "berth.tlsFlags" . | nindent 12 }}
            {{- end }}
          env:
            {{- include "berth.databaseEnv" (list . .Values.database.urlSecret "berth") | nindent 12 }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: api, containerPort: 8080 }
            {{- if .Values.webhook.enabled }}
            - { name: webhook, containerPort: 8443 }
            {{- end }}
          {{- include "berth.probes" (list (ternary "HTTP" "HTTPS" (empty $tls)) "/readyz") | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {{ include "berth.accountMount" . }}
            - { name: config, mountPath: /etc/berth/config }
            {{- include "berth.tlsMounts" $self | indent 12 }}
            {{- range $name, $_ := .Values.providers }}
            - { name: provider-{{ $name }}, mountPath: /etc/berth/providers/{{ $name }} }
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {{ include "berth.accountVolume" . | indent 10 | trim }}
        - { name: config, configMap: { name: {{ .Release.Name }} } }
        {{- include "berth.tlsVolumes" $self | indent 8 }}
        {{- range $name, $_ := .Values.providers }}
        - { name: provider-{{ $name }}, secret: { secretName: {{ $.Release.Name }}-provider-{{ $name }} } }
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
{{ include "berth.disruptionBudget" $self }}
{{- end }}
