# Waits in two queues. The producer starts alone and submits a task to a vendor; the consumers' GPUs are booked
# for when it should reach the front, and run other work until then. In the sandbox the vendor and the probe are
# stand-ins, and nothing is submitted anywhere. hybrid-roles.yaml is the same for Amazon Braket.
apiVersion: batch/v1
kind: Job
metadata:
  name: quantum-submit
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: quantum
      annotations:
        berth.dev/group-size: "3"
        berth.dev/coordination: shared
        berth.dev/role: producer
        berth.dev/time-limit: 2m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "65"]
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { berth.dev/qpu: 1 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: quantum-analyse
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels:
        berth.dev/group: quantum
      annotations:
        berth.dev/group-size: "3"
        berth.dev/coordination: shared
        berth.dev/role: consumer
        berth.dev/time-limit: 2m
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
