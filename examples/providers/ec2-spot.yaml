# AWS_REGION=eu-west-1 berth provider ec2-spot --config ec2-spot.yaml --listen 127.0.0.1:9091
clients:
  - name: cluster-a
    tokenFile: cluster-a.token
features:
  - name: workers
    launchTemplate: render-worker
    instanceTypes: [c5.4xlarge, c6i.4xlarge]
    limit: 32
