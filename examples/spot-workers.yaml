# One pod that drives four spot instances, which are not cluster nodes. It starts only once it has all four, and
# again with four new ones if any is interrupted. Needs a pool of the type spot; see docs/operators/providers.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: spot-workers
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        berth.dev/group: spot-workers
      annotations:
        berth.dev/group-resources: spot=4
        berth.dev/time-limit: 2h
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: driver
          image: busybox:1.37
          command: [sh, -c, 'echo "driving $BERTH_INSTANCE_IDS"; sleep 30']
          env:
            - name: BERTH_INSTANCE_IDS
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['berth.dev/attr-instance-ids']
