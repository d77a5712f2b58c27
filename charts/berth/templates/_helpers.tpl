{{- define "berth.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes the root and a component's name, as do the next two. */}}
{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* The name and labels of a component's objects. The scheduler's have the release's name alone. */}}
{{- define "berth.metadata" -}}
name: {{ (first .).Release.Name }}{{ if ne (last .) "scheduler" }}-{{ last . }}{{ end }}
labels: {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{/* What every pod's spec has. Takes the root and a user id. */}}
{{- define "berth.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# A Service named berth-hub would otherwise set BERTH_HUB_PORT and the like.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  seccompProfile: { type: RuntimeDefault }
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- with $values.priorityClassName }}
priorityClassName: {{ . }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "berth.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* What every container of Berth's image has. */}}
{{- define "berth.container" -}}
image: {{ include "berth.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "berth.restricted" . }}
{{- end }}

{{/*
Takes a scheme and the path that tells readiness. Readiness outlasts a change of leader, so that the webhook keeps its
endpoints. Liveness is patient, since a long plan holds up replies.
*/}}
{{- define "berth.probes" -}}
readinessProbe:
  httpGet: { port: api, scheme: {{ first . }}, path: {{ last . }} }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 10
livenessProbe:
  httpGet: { port: api, scheme: {{ first . }}, path: /healthz }
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}

{{/* Only a container that talks to Kubernetes mounts this volume. */}}
{{- define "berth.accountVolume" -}}
name: account
projected:
  sources:
    - serviceAccountToken: { path: token }
    - configMap: { name: kube-root-ca.crt }
{{- end }}

{{- define "berth.accountMount" -}}
{ name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
{{- end }}

{{/* Variables that lead to a database. Takes the root, a Secret with a URL, and the chart's own database if that is empty. */}}
{{- define "berth.databaseEnv" -}}
{{- $ := first . -}}
- name: BERTH_DATABASE_URL
{{- with index . 1 }}
  valueFrom: { secretKeyRef: { name: {{ quote . }}, key: url } }
{{- else }}
  value: postgres://berth@{{ $.Release.Name }}-postgres.{{ $.Release.Namespace }}.svc:5432/{{ last . }}
    {{- if include "berth.tls" $ }}?sslmode=verify-full&sslrootcert=/etc/berth/authority/ca.crt{{ end }}
- name: PGPASSWORD
  valueFrom: { secretKeyRef: { name: {{ include "berth.passwordSecret" $ | quote }}, key: password } }
{{- end }}
{{- end }}

{{- define "berth.passwordSecret" -}}
{{ .Values.postgres.passwordSecret | default (print .Release.Name "-postgres") }}
{{- end }}

{{/* A random value in base64, which is made once and then read back. Takes the root, a component and a key. */}}
{{- define "berth.lastingSecret" -}}
{{- $release := (first .).Release -}}
{{- $stored := lookup "v1" "Secret" $release.Namespace (print $release.Name "-" (index . 1)) -}}
{{ dig "data" (last .) (randAlphaNum 40 | b64enc) $stored }}
{{- end }}

{{/* Every kind of workload, as JSON, under "apiVersion/kind". A site's own takes the place of a built-in one. */}}
{{- define "berth.kinds" -}}
{{- $all := dict -}}
{{- range (.Files.Get "files/kinds.yaml" | fromYaml).kinds -}}
  {{- $_ := set $all (print .apiVersion "/" .kind) . -}}
{{- end -}}
{{- range .Values.config.workloadKinds -}}
  {{- $patch := ternary list (list .plural) (empty .suspend) -}}
  {{- $_ := set $all (print .apiVersion "/" .kind) (dict "apiVersion" .apiVersion "plural" .plural "patch" $patch) -}}
{{- end -}}
{{ toJson $all }}
{{- end }}

{{/* Takes an API version. */}}
{{- define "berth.apiGroup" -}}
{{ regexReplaceAll "/?[^/]*$" . "" | quote }}
{{- end }}

{{/* The scheduler's config file: the user's, and what only the chart knows. */}}
{{- define "berth.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $webhook := $config.webhook | default dict -}}
{{- $_ := unset $config "webhook" -}}
{{- if .Values.webhook.enabled -}}
  {{- $service := dict "namespace" .Release.Namespace "name" (print .Release.Name "-webhook") -}}
  {{- $ours := dict "name" .Release.Name "service" $service "image" (include "berth.image" .) -}}
  {{- $_ = set $config "webhook" (merge $webhook $ours) -}}
{{- else if $webhook.autostartNamespaces -}}
  {{- fail "config.webhook.autostartNamespaces needs webhook.enabled" -}}
{{- end -}}
{{- with ($config.fluence | default dict).resources -}}
  {{- if not (hasPrefix "/" (toString .)) -}}
    {{- fail "config.fluence.resources must be the absolute path of a file that volumes and volumeMounts supply" -}}
  {{- end -}}
{{- end -}}
{{- range $pool := $config.pools -}}
  {{- range $name, $_ := $.Values.providers -}}
    {{- with include "berth.ownUrl" (list $ (print "provider-" $name) (dig "url" "" ($pool.provider | default dict))) -}}
      {{- $_ = set $pool.provider "url" . -}}
      {{- $_ = set $pool.provider "tokenFile" (print "/etc/berth/providers/" $name "/token") -}}
      {{- if hasPrefix "https:" . }}{{ $_ = set $pool.provider "caFile" "/etc/berth/authority/ca.crt" }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toYaml $config }}
{{- end }}
