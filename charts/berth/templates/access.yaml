{{- /* How the command line gets in: see src/installation. */ -}}
{{- $name := .Release.Name -}}
{{- $operator := include "berth.metadata" (list . "operator") -}}
{{- $user := include "berth.metadata" (list . "user") -}}
{{- $connect := include "berth.metadata" (list . "connect") -}}
# No pod runs as this. An admin who has only a client certificate borrows it.
apiVersion: v1
kind: ServiceAccount
metadata: {{- $operator | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- $operator | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ .Release.Namespace | quote }} }
{{- range .Values.access.namespaces }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- $user | nindent 2 }}
  namespace: {{ quote . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $user | nindent 2 }}
  namespace: {{ quote . }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-user }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-user, namespace: {{ quote . }} }
{{- end }}

{{- $subjects := list }}
{{- range .Values.access.groups }}
{{- $subjects = append $subjects (dict "kind" "Group" "name" .) }}
{{- end }}
{{- range .Values.access.users }}
{{- $subjects = append $subjects (dict "kind" "User" "name" .) }}
{{- end }}
{{- if .Values.agent.enabled }}
{{- $subjects = append $subjects (dict "kind" "ServiceAccount" "name" (print $name "-agent") "namespace" .Release.Namespace) }}
{{- end }}
{{- if $subjects }}
{{- if has .Release.Namespace (list "default" "kube-system") }}
{{- fail "access and agent open the ports of every pod in the release's namespace, so install it in one of its own" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- $connect | nindent 2 }}
rules:
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [{{ $name }}], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- $connect | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-connect }
subjects: {{ toJson $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $connect | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [list] }
  # A WebSocket opens with a GET. Kubernetes 1.35 and later also ask for `create`.
  - { apiGroups: [""], resources: [pods/portforward], verbs: [get, create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $connect | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-connect }
subjects: {{ toJson $subjects }}
{{- end }}
