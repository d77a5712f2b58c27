{{- /* src/doctor/permissions.ts says what each of these is for, and a test holds the two together. */ -}}
{{- $metadata := include "berth.metadata" (list . "scheduler") -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- $metadata | nindent 2 }}
  annotations:
    # The command line finds Berth by this. It is here since no tenant can write a ClusterRole, and so pose as Berth.
    berth.dev/namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, events, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  - { apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list, watch] }
  - { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch] }
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]

  {{- range include "berth.kinds" . | fromJson }}
  {{- $group := include "berth.apiGroup" .apiVersion }}
  - { apiGroups: [{{ $group }}], resources: [{{ quote .plural }}], verbs: [get, list, watch, delete] }
  {{- with .patch }}
  - { apiGroups: [{{ $group }}], resources: {{ toJson . }}, verbs: [patch] }
  {{- end }}
  {{- end }}

  - apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups]
    verbs: [list, watch]
  - { apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [patch] }
  - { apiGroups: [scheduling.k8s.io], resources: [podgroups, workloads], verbs: [list, watch] }

  - { apiGroups: [""], resources: [pods/binding, pods/eviction, events], verbs: [create] }
  - { apiGroups: [""], resources: [pods/status], verbs: [patch] }
  - { apiGroups: [""], resources: [pods], verbs: [get, delete] }
  - { apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get, patch] }

  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, create, patch, delete] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [update, patch] }

  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
  {{- if .Values.webhook.enabled }}

  - { apiGroups: [""], resources: [pods], verbs: [patch] }
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Release.Name }}]
    verbs: [patch]
  {{- end }}
  {{- if kindIs "map" (.Values.config.autoscaling | default dict).provisioningRequests }}

  - { apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list, watch, create, delete] }
  - { apiGroups: [""], resources: [podtemplates], verbs: [create, delete] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }} }
subjects:
  - { kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace | quote }} }
---
# The level that kube-scheduler has. Other service accounts share workload-low, where a busy one would hold up bindings.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{- $metadata | nindent 2 }}
spec:
  matchingPrecedence: 1000
  priorityLevelConfiguration: { name: workload-high }
  distinguisherMethod: { type: ByNamespace }
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: { name: {{ .Release.Name }}, namespace: {{ .Release.Namespace | quote }} }
      resourceRules:
        - { apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true }
