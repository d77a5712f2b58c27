{{- if include "berth.tls" . }}
{{- $self := list . "issuer" -}}
{{- $metadata := include "berth.metadata" $self -}}
{{- $name := print .Release.Name "-issuer" -}}
{{- $ca := print .Release.Name "-ca" -}}
{{- $tls := .Values.tls | default dict -}}

{{- $components := list -}}
{{- if not .Values.api.tlsSecret }}{{ $components = append $components "scheduler" }}{{ end -}}
{{- if not .Values.database.urlSecret }}{{ $components = append $components "postgres" }}{{ end -}}
{{- if and .Values.hub.enabled (not .Values.hub.tlsSecret) }}{{ $components = append $components "hub" }}{{ end -}}
{{- range $provider, $_ := .Values.providers }}{{ $components = append $components (print "provider-" $provider) }}{{ end -}}

{{- $certificates := list -}}
{{- $secrets := list $name -}}
{{- $publish := list -}}
# The Secrets and ConfigMaps here are empty, and the issuer fills them in. So the chart renders the same every time,
# and certificates are renewed with no upgrade.
apiVersion: v1
kind: Secret
metadata: {{- $metadata | nindent 2 }}
{{- range $component := $components }}
{{- $secret := include "berth.tlsSecret" (list $ $component) }}
{{- $service := toString (include "berth.metadata" (list $ $component) | fromYaml).name }}
{{- $inNamespace := print $service "." $.Release.Namespace }}
{{- $hosts := list $service $inNamespace (print $inNamespace ".svc") (print $inNamespace ".svc.cluster.local") "localhost" "127.0.0.1" }}
{{- $hosts = concat $hosts (dig "hosts" $component list $tls) }}
{{- $certificates = append $certificates (dict "secret" $secret "hosts" $hosts) }}
{{- $secrets = append $secrets $secret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  labels: {{- include "berth.labels" (list $ $component) | nindent 4 }}
    berth.dev/issued: "true"
{{- end }}
{{- range $namespace := prepend ($tls.publishTo | default list) .Release.Namespace | uniq }}
{{- $publish = append $publish (dict "namespace" $namespace "name" $ca) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" (list $ "ca") | nindent 2 }}
  namespace: {{ quote $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
  namespace: {{ quote $namespace }}
rules:
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ $ca }}], verbs: [get, update] }
  {{- if eq $namespace $.Release.Namespace }}
  - { apiGroups: [""], resources: [secrets], resourceNames: {{ toJson $secrets }}, verbs: [get, update] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" (list . "ca") | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ $ca }}], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.metadata" (list . "ca") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $ca }} }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated" }
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "berth.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" $self | nindent 8 }}
    spec:
      {{- include "berth.pod" (list . 1000) | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - name: issuer
          {{- include "berth.container" . | nindent 10 }}
          args:
            - issuer
            - {{ dict "namespace" .Release.Namespace "authority" $name "publish" $publish "certificates" $certificates | toJson | quote }}
          resources: {{ $tls.resources | default (dict "requests" (dict "cpu" "10m" "memory" "96Mi")) | toJson }}
          volumeMounts:
            - {{ include "berth.accountMount" . }}
      volumes:
        - {{ include "berth.accountVolume" . | indent 10 | trim }}
{{- end }}
