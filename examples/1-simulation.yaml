# A gang: its three pods start together or not at all. The size comes from the Job's parallelism.
apiVersion: batch/v1
kind: Job
metadata:
  name: simulation
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: simulation
      annotations:
        berth.dev/time-limit: 30s
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "20"]
          resources:
            requests: { cpu: "4", memory: 16Gi }
            limits: { nvidia.com/gpu: 8 }
