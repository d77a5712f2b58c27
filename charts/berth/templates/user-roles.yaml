{{- /* Berth's API has no objects in Kubernetes, but it asks RBAC about each call. */ -}}
{{- $name := .Release.Name -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.metadata" (list . "viewer") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- include "berth.viewerRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.metadata" (list . "user") | nindent 2 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  {{- include "berth.userRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "berth.metadata" (list . "operator") | nindent 2 }}
rules:
  {{- include "berth.userRules" . | nindent 2 }}
  - { apiGroups: [berth.dev], resources: [groups], verbs: [suspend, resume, top] }
  - { apiGroups: [berth.dev], resources: [queue], verbs: [suspend, resume] }
  - { apiGroups: [berth.dev], resources: [maintenances], verbs: [create, delete] }
{{- range .Values.config.pools }}
{{- if .push }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-monitor-{{ .name }}
  labels: {{- include "berth.labels" (list $ "monitor") | nindent 4 }}
rules:
  - { apiGroups: [berth.dev], resources: [pools], resourceNames: [{{ .name | quote }}], verbs: [update] }
{{- end }}
{{- end }}

{{- define "berth.viewerRules" -}}
- { apiGroups: [berth.dev], resources: [groups, holds], verbs: [get, list, watch] }
- { apiGroups: [berth.dev], resources: [capacity], verbs: [get] }
- { apiGroups: [berth.dev], resources: [tenants, pools, maintenances], verbs: [list] }
{{- end }}

{{- define "berth.userRules" -}}
{{ include "berth.viewerRules" . }}
- { apiGroups: [berth.dev], resources: [groups], verbs: [cancel, extend] }
- { apiGroups: [berth.dev], resources: [holds], verbs: [create, patch, delete] }
{{- end }}
