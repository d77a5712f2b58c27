{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent -}}
{{- $self := list . "agent" -}}
{{- $metadata := include "berth.metadata" $self -}}
{{- $name := print .Release.Name "-agent" -}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson -}}
{{- $ownHub := include "berth.ownUrl" (list . "hub" $agent.hub) -}}
{{- $isIssued := and (hasPrefix "https:" $ownHub) (not .Values.hub.tlsSecret) -}}
{{- $ca := $agent.caConfigMap | default (ternary (print .Release.Name "-ca") "" $isIssued) -}}
{{- $known := include "berth.kinds" . | fromJson -}}
{{- $kinds := list -}}
{{- range $agent.kinds }}{{ $kinds = append $kinds (print .apiVersion "/" .kind) }}{{ end -}}
{{- if has .Release.Namespace $agent.namespaces }}
{{- fail "agent.namespaces may not have the release's own, where a job could read Berth's secrets" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- $metadata | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [list, watch] }
  - { apiGroups: [berth.dev], resources: [groups, pools], verbs: [list] }
  - { apiGroups: [berth.dev], resources: [capacity], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects: {{ $subjects }}
{{- range $agent.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
  namespace: {{ quote . }}
rules:
  {{- range $agent.kinds }}
  {{- $id := print .apiVersion "/" .kind }}
  {{- $resource := .resource | default (dig $id "plural" "" $known) }}
  - apiGroups: [{{ include "berth.apiGroup" .apiVersion }}]
    resources: [{{ required (print "agent.kinds: Berth does not know " $id ", so give its resource") $resource | quote }}]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  - { apiGroups: [berth.dev], resources: [groups], verbs: [withdraw] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [create, deletecollection] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
  namespace: {{ quote . }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata | nindent 2 }}
data:
  state.yaml: {{ toJson $agent.state | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  strategy: { type: Recreate }
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
    spec:
      {{- include "berth.pod" (list . 1000) | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - name: agent
          {{- include "berth.container" . | nindent 10 }}
          args:
            - agent
            - --hub={{ $ownHub | default $agent.hub }}
            {{- if $ca }}
            - --hub-ca=/etc/berth/authority/ca.crt
            {{- end }}
            - --name={{ $agent.cluster }}
            - --secret-file=/etc/berth/cluster/secret
            - --namespaces={{ join "," $agent.namespaces }}
            - --kinds={{ join "," $kinds }}
            - --state=/etc/berth/state/state.yaml
            # Not by the Service, which may have no TLS, or a certificate of an authority that the agent does not know.
            - --server=helm/{{ .Release.Name }}
          resources: {{ toJson $agent.resources }}
          volumeMounts:
            - {{ include "berth.accountMount" . }}
            - { name: cluster, mountPath: /etc/berth/cluster }
            - { name: state, mountPath: /etc/berth/state }
            {{- if $ca }}
            - { name: berth-ca, mountPath: /etc/berth/authority }
            {{- end }}
      volumes:
        - {{ include "berth.accountVolume" . | indent 10 | trim }}
        - { name: cluster, secret: { secretName: {{ quote $agent.clusterSecret }} } }
        - { name: state, configMap: { name: {{ $name }} } }
        {{- if $ca }}
        - {{ include "berth.caVolume" $ca }}
        {{- end }}
{{- end }}
