# docs/reference/chart.md explains these, and values.schema.json checks them.

image:
  repository: berth
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Berth's config file, as in docs/reference/config.md. The chart fills in the webhook's route, image and certificate.
config: {}

replicas: 1
resources:
  requests: { cpu: 500m, memory: 512Mi }

# For all of the chart's pods.
nodeSelector: {}
tolerations: []
priorityClassName: ""

# More for the scheduler's container, such as the token of a provider that runs elsewhere.
env: []
volumes: []
volumeMounts: []

# The API, Postgres, providers and the hub serve TLS, with certificates from the chart's own issuer.
tls:
  enabled: true # turn it off only where a mesh encrypts the pods' traffic
  publishTo: [] # more namespaces that get the authority's ConfigMap
  hosts: {} # more names on a certificate, under scheduler, hub or provider-NAME
  resources: {} # the issuer's

api:
  tlsSecret: "" # a kubernetes.io/tls Secret of your own, in place of the issuer's certificate

# To have new workloads wait without pods, list their namespaces in config.webhook.autostartNamespaces.
webhook:
  enabled: true

# Who may use the command line, besides the cluster's admins.
access:
  groups: []
  users: []
  namespaces: [] # each gets a service account for its users who have only a client certificate

database:
  urlSecret: "" # a Secret whose key `url` leads to your own Postgres; the chart then runs none

postgres:
  image: postgres:17-bookworm
  passwordSecret: "" # a Secret with the key `password`; without one, the chart makes it
  storage: 8Gi
  storageClassName: "" # the cluster's default
  resources:
    requests: { cpu: 100m, memory: 256Mi }

# By name: kind, config, and optionally urlSecret, env, volumes, volumeMounts, resources and accountAnnotations.
providers: {}

hub:
  enabled: false
  replicas: 1
  adminSecret: "" # a Secret with the key `secret`; without one, the chart makes it
  tlsSecret: "" # a kubernetes.io/tls Secret of your own, in place of the issuer's certificate
  args: [] # more flags for `berth hub`
  resources:
    requests: { cpu: 100m, memory: 256Mi }

agent:
  enabled: false
  hub: "" # the hub's URL
  cluster: "" # this cluster's name there
  clusterSecret: "" # a Secret whose key `secret` is what the hub gave for it
  caConfigMap: "" # a ConfigMap whose key `ca.crt` signed the hub's certificate, if no public authority did
  namespaces: [] # where the hub's jobs may be created
  kinds: # what they may be; one that Berth does not read also needs its `resource`
    - { apiVersion: batch/v1, kind: Job }
  state: {} # your own keys, such as a price
  resources:
    requests: { cpu: 50m, memory: 128Mi }
