# One Indexed Job. Index 0 submits a task, and the rest take no nodes until it is at the front of its queue.
# Needs the webhook (docs/operators/webhook.md), a pool of the type qpu with the attribute arn, and a Secret called aws.
apiVersion: batch/v1
kind: Job
metadata:
  name: hybrid
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    metadata:
      labels:
        berth.dev/group: hybrid
      annotations:
        berth.dev/coordination: shared
        berth.dev/time-limit: 30m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          # Any image with Python and amazon-braket-sdk.
          image: registry.example.com/braket:latest
          envFrom:
            - secretRef: { name: aws }
          resources:
            # It counts once for the gang.
            limits: { berth.dev/qpu: 1 }
          command:
            - python3
            - -c
            - |
              import os

              from braket.aws import AwsDevice, AwsQuantumTask
              from braket.circuits import Circuit

              if os.environ["BERTH_ROLE"] == "producer":
                  task = AwsDevice(os.environ["BERTH_ARN"]).run(Circuit().h(0).cnot(0, 1), shots=100)
              else:
                  task = AwsQuantumTask(os.environ["BERTH_TASK_ID"])
              print(os.environ["BERTH_ROLE"], dict(task.result().measurement_counts))
