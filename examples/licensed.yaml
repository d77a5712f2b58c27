# Needs a pool of the type matlab; see docs/operators/pools.md. No failed start counts against its backoffLimit.
apiVersion: batch/v1
kind: Job
metadata:
  name: licensed
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  podFailurePolicy:
    rules:
      # Drained, or on a node that was lost.
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget }]
      # The codes that the annotations below name.
      - action: Ignore
        onExitCodes: { operator: In, values: [75, 76] }
      # Any other failure of a pod that its kubelet took in.
      - action: Count
        onPodConditions: [{ type: ContainersReady, status: "False" }]
      # What is left was placed by Berth, and rejected by the kubelet.
      - action: Ignore
        onPodConditions: [{ type: berth.dev/Placed }]
  template:
    metadata:
      labels:
        berth.dev/group: licensed
      annotations:
        berth.dev/time-limit: 10m
        berth.dev/requeue-on-exit: "75"
        berth.dev/bad-node-on-exit: "76"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "30"]
          env:
            - name: BERTH_BACKEND
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['berth.dev/backend']
          resources:
            limits: { berth.dev/matlab: 1 }
