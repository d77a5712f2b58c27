# What `berth agent --namespaces default` needs. Add a RoleBinding for each further namespace.
apiVersion: v1
kind: ServiceAccount
metadata: { name: berth-agent, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: berth-agent-survey }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [list, watch] }
  - { apiGroups: [berth.dev], resources: [capacity], verbs: [get] }
  - { apiGroups: [berth.dev], resources: [groups, pools], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: berth-agent-survey }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent-survey }
subjects: [{ kind: ServiceAccount, name: berth-agent, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: berth-agent-jobs }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [berth.dev], resources: [groups], verbs: [withdraw] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates]
    verbs: [create, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: berth-agent-jobs, namespace: default }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent-jobs }
subjects: [{ kind: ServiceAccount, name: berth-agent, namespace: kube-system }]
