# Has the Prometheus Operator scrape the release `berth` in the namespace `berth`, over TLS.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: { name: berth, namespace: berth }
spec:
  selector:
    matchLabels: { app.kubernetes.io/instance: berth, app.kubernetes.io/component: scheduler }
  endpoints:
    - port: api
      scheme: https
      tlsConfig:
        ca: { configMap: { name: berth-ca, key: ca.crt } }
        # Prometheus calls each pod by its address, which no certificate names.
        serverName: berth.berth.svc
