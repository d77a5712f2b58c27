# Two Jobs in one gang. The producer submits and exits, and the consumers start once the result is there.
# Needs the webhook (docs/operators/webhook.md), a pool of the type qpu with the attribute arn, and a Secret called aws.
apiVersion: batch/v1
kind: Job
metadata:
  name: sample
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        berth.dev/group: sampling
      annotations:
        # Of both Jobs together, so that this one does not start before the other exists.
        berth.dev/group-size: "4"
        berth.dev/coordination: shared
        berth.dev/role: producer
        berth.dev/release: completed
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
            limits: { berth.dev/qpu: 1 }
          command:
            - python3
            - -c
            - |
              import os

              from braket.aws import AwsDevice
              from braket.circuits import Circuit

              AwsDevice(os.environ["BERTH_ARN"]).run(Circuit().h(0).cnot(0, 1), shots=100)
---
apiVersion: batch/v1
kind: Job
metadata:
  name: analyse
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 0
  template:
    metadata:
      labels:
        berth.dev/group: sampling
      annotations:
        berth.dev/group-size: "4"
        berth.dev/coordination: shared
        berth.dev/role: consumer
        berth.dev/release: completed
        berth.dev/time-limit: 30m
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          # It needs no Python, and no quantum SDK.
          image: amazon/aws-cli
          envFrom:
            - secretRef: { name: aws }
          command: [aws, s3, cp, $(BERTH_RESULT_URI), "-"]
