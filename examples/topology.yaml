# Both pods go in one rack, and wait if no rack has room for both. Any node label can be the level.
# With berth.dev/preferred-topology they would start anyway, in as few racks as there is room in.
apiVersion: batch/v1
kind: Job
metadata:
  name: one-rack
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: one-rack
      annotations:
        berth.dev/required-topology: example.com/rack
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
