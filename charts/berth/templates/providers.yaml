{{- $tls := include "berth.tls" . }}
{{- range $name, $provider := .Values.providers }}
{{- $component := print "provider-" $name }}
{{- $self := list $ $component }}
{{- $clients := append ($provider.config.clients | default list) (dict "name" $.Release.Name "tokenFile" "/etc/berth/client/token") }}
{{- $config := set (deepCopy $provider.config) "clients" $clients | toYaml }}
{{- if and $.Values.database.urlSecret (not $provider.urlSecret) }}
{{- fail (printf "providers.%s.urlSecret is needed with database.urlSecret, since each provider has a database of its own" $name) }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" $self | nindent 2 }}
  annotations: {{ toJson ($provider.accountAnnotations | default dict) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" $self | nindent 2 }}
data:
  token: {{ include "berth.lastingSecret" (list $ $component "token") }}
---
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
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  strategy: { type: Recreate }
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config }}
    spec:
      {{- include "berth.pod" (list $ 1000) | nindent 6 }}
      serviceAccountName: {{ $.Release.Name }}-{{ $component }}
      containers:
        - name: provider
          {{- include "berth.container" $ | nindent 10 }}
          args:
            - provider
            - {{ $provider.kind }}
            - --listen=:8080
            - --config=/etc/berth/config/config.yaml
            {{- if $tls }}
            {{- include "berth.tlsFlags" $ | nindent 12 }}
            {{- end }}
          env:
            {{- include "berth.databaseEnv" (list $ $provider.urlSecret $component) | nindent 12 }}
            {{- range $provider.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: api, containerPort: 8080 }
          {{- include "berth.probes" (list (ternary "HTTP" "HTTPS" (empty $tls)) "/healthz") | nindent 10 }}
          resources: {{ toJson ($provider.resources | default (dict "requests" (dict "cpu" "50m" "memory" "192Mi"))) }}
          volumeMounts:
            - { name: config, mountPath: /etc/berth/config }
            - { name: client, mountPath: /etc/berth/client }
            - { name: tmp, mountPath: /tmp }
            {{- include "berth.tlsMounts" $self | indent 12 }}
            {{- range $provider.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ $.Release.Name }}-{{ $component }} } }
        - { name: client, secret: { secretName: {{ $.Release.Name }}-{{ $component }} } }
        - { name: tmp, emptyDir: {} }
        {{- include "berth.tlsVolumes" $self | indent 8 }}
        {{- range $provider.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
