# Asks for GPUs by dynamic resource allocation: each pod gets two of at least 80 GiB, on one PCIe root.
# In the sandbox the nodes dra-1 and dra-2 publish such devices. "berth describe devices" shows which each pod has.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.example.com
            count: 2
            selectors:
              - cel:
                  expression: device.capacity["gpu.example.com"].memory.compareTo(quantity("80Gi")) >= 0
      constraints:
        - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: batch/v1
kind: Job
metadata:
  name: devices
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: devices
      annotations:
        berth.dev/time-limit: 1m
    spec:
      schedulerName: berth
      restartPolicy: Never
      resourceClaims:
        - { name: gpus, resourceClaimTemplateName: two-large-gpus }
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "20"]
          resources:
            requests: { cpu: "4", memory: 16Gi }
            claims: [{ name: gpus }]
