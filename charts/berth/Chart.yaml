apiVersion: v2
name: berth
description: A Kubernetes gang scheduler that plans in time
version: 0.1.0
appVersion: 0.1.0
# For the webhook's match conditions. The suffix admits vendors' builds, such as 1.31.2-gke.100.
kubeVersion: ">=1.30.0-0"
