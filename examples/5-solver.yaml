# Needs two licences, so it waits, on no node, until the desktops that have three of the four give some back.
# In the sandbox the licence server is a stand-in; docs/operators/providers.md shows how to connect a real one.
apiVersion: batch/v1
kind: Job
metadata:
  name: solver
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: solver
      annotations:
        berth.dev/time-limit: 1m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "45"]
          resources:
            requests: { cpu: "32", memory: 64Gi }
            limits: { berth.dev/matlab: 1 }
