{{- if not .Values.database.urlSecret }}
{{- $self := list . "postgres" -}}
{{- if not .Values.postgres.passwordSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "berth.metadata" $self | nindent 2 }}
  annotations:
    # The volume outlives the release, and only this password opens it.
    helm.sh/resource-policy: keep
data:
  password: {{ include "berth.lastingSecret" (list . "postgres" "password") }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "berth.selector" $self | nindent 4 }}
  ports:
    - { name: postgres, port: 5432 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/instance: {{ .Release.Name | quote }} }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "berth.metadata" $self | nindent 2 }}
spec:
  serviceName: {{ .Release.Name }}-postgres
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  template:
    metadata:
      # No version among them, so that a new Berth does not restart its database.
      labels: {{- include "berth.selector" $self | nindent 8 }}
    spec:
      {{- include "berth.pod" (list . 999) | nindent 6 }}
      containers:
        - name: postgres
          image: {{ .Values.postgres.image | quote }}
          {{- include "berth.restricted" . | nindent 10 }}
          command: [bash, -c, {{ .Files.Get "files/start-postgres" | quote }}, start-postgres]
          args:
            - berth
            {{- range $name, $_ := .Values.providers }}
            - provider-{{ $name }}
            {{- end }}
          env:
            - { name: PGDATA, value: /data/postgres }
            {{- if include "berth.tls" . }}
            - { name: TLS_DIR, value: /etc/berth/serving }
            {{- end }}
          ports:
            - { name: postgres, containerPort: 5432 }
          readinessProbe:
            exec: { command: [pg_isready, --host=127.0.0.1, --username=berth] }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.postgres.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: password, mountPath: /etc/berth/postgres }
            {{- include "berth.tlsMounts" $self | indent 12 }}
      volumes:
        - { name: password, secret: { secretName: {{ include "berth.passwordSecret" . | quote }} } }
        {{- include "berth.tlsVolumes" $self | indent 8 }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgres.storageClassName }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.postgres.storage }} }
{{- end }}
