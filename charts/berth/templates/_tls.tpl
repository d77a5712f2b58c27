{{/* Empty if TLS is off. An upgrade with --reuse-values has none of this chart's newer defaults. */}}
{{- define "berth.tls" -}}
{{ if dig "enabled" true (.Values.tls | default dict) }}true{{ end }}
{{- end }}

{{/* The Secret that a component serves from, or nothing. Takes the root and the component, as do the next two. */}}
{{- define "berth.tlsSecret" -}}
{{- $ := first . -}}
{{- $own := get (dict "scheduler" $.Values.api.tlsSecret "hub" $.Values.hub.tlsSecret) (last .) -}}
{{- if $own -}}
{{ $own }}
{{- else if include "berth.tls" $ -}}
{{ $.Release.Name }}-issued-{{ last . }}
{{- end -}}
{{- end }}

{{/* A volume that names its keys cannot be mounted without them, so a pod waits for the issuer. */}}
{{- define "berth.tlsVolumes" -}}
{{- with include "berth.tlsSecret" . }}
- name: berth-tls
  secret:
    secretName: {{ quote . }}
    defaultMode: 288 # 0440, since Postgres refuses a key that all may read
    items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
{{- end }}
{{- if include "berth.tls" (first .) }}
- {{ include "berth.caVolume" (print (first .).Release.Name "-ca") }}
{{- end }}
{{- end }}

{{- define "berth.tlsMounts" -}}
{{- if include "berth.tlsSecret" . }}
- { name: berth-tls, mountPath: /etc/berth/serving }
{{- end }}
{{- if include "berth.tls" (first .) }}
- { name: berth-ca, mountPath: /etc/berth/authority }
{{- end }}
{{- end }}

{{/* Takes the name of a ConfigMap. */}}
{{- define "berth.caVolume" -}}
{ name: berth-ca, configMap: { name: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] } }
{{- end }}

{{- define "berth.tlsFlags" -}}
- --tls-cert=/etc/berth/serving/tls.crt
- --tls-key=/etc/berth/serving/tls.key
{{- end }}

{{/*
The URL by which a component is reached, if the given one names its Service in any form, and else nothing. Takes the
root, the component and the URL.
*/}}
{{- define "berth.ownUrl" -}}
{{- $ := first . -}}
{{- $pattern := printf `^https?://(%s-%s(?:\.%s(?:\.svc(?:\.cluster\.local)?)?)?)\.?(?::80|:443)?(/.*)?$` $.Release.Name (index . 1) $.Release.Namespace -}}
{{- if regexMatch $pattern (last .) -}}
{{ ternary "http" "https" (empty (include "berth.tlsSecret" (initial .))) }}://{{ regexReplaceAll $pattern (last .) "${1}${2}" }}
{{- end -}}
{{- end }}
