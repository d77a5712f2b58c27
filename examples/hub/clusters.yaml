# berth simulate --clusters examples/hub/clusters.yaml
priced: nvidia.com/gpu
clusters:
  - name: campus
    price: 1
    reportEvery: 10s
    nodes:
      - {
          count: 8,
          capacity: &node { cpu: 64, memory: 256Gi, nvidia.com/gpu: 8 },
          labels: { example.com/rack: a },
        }
      - { count: 8, capacity: *node, labels: { example.com/rack: b } }
  - name: partner
    price: 2
    reportEvery: 5m
    nodes:
      - { count: 8, capacity: *node, labels: { example.com/rack: a } }
  - name: cloud
    price: 4
    reportEvery: 1m
    nodes:
      - { count: 6, capacity: *node, labels: { example.com/rack: a } }
