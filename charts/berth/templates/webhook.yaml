{{- if .Values.webhook.enabled }}
{{- $metadata := include "berth.metadata" (list . "webhook") -}}
{{- $labels := include "berth.labels" (list . "webhook") -}}
# Berth fills in this and the Secret. The chart makes them, so that Berth needs no right to create either kind,
# and so that they go when the release does.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  selector: {{- include "berth.selector" (list . "scheduler") | nindent 4 }}
  ports:
    - { name: webhook, port: 443, targetPort: webhook }
{{- if not (.Values.config.webhook | default dict).certFile }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-webhook-tls
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}-webhook-tls], verbs: [get, update] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-webhook }
subjects:
  - { kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace | quote }} }
{{- end }}
{{- end }}
