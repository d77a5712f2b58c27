# Last in line, but sure to end before the training is due, so it is backfilled at once.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: smoke-test
      annotations:
        berth.dev/time-limit: 15s
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "8"]
          resources:
            requests: { cpu: "4", memory: 16Gi }
            limits: { nvidia.com/gpu: 4 }
