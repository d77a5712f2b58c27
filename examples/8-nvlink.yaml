# Ranks 0 and 1 share one NVLink domain, and ranks 2 and 3 share one, which may be another.
# NVIDIA's GPU Operator gives the nodes of one domain, such as a GB200 rack, the same nvidia.com/gpu.clique.
apiVersion: batch/v1
kind: Job
metadata:
  name: nvlink
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 2
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: nvlink
      annotations:
        berth.dev/slice-topology: nvidia.com/gpu.clique
        berth.dev/slice-size: "2"
        berth.dev/time-limit: 1m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "30"]
          resources:
            requests: { cpu: "4", memory: 16Gi }
            limits: { nvidia.com/gpu: 8 }
