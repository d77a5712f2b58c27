# States no time limit, yet may use room that is reserved for others. It is evicted when they can start,
# and keeps its place in line while the Job makes its pods again.
apiVersion: batch/v1
kind: Job
metadata:
  name: scavenger
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: scavenger
      annotations:
        berth.dev/preemptible: "true"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "300"]
          resources:
            requests: { cpu: "4", memory: 16Gi }
            limits: { nvidia.com/gpu: 4 }
