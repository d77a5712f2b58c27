# Pools in the format of Fluence's resources.yaml. Name it in the config, as fluence.resources.
resources:
  - type: qdevice
    name: ibm_torino
    attributes: heron
    with:
      - type: qpu
        count: 2
        with:
          - type: qubit
            count: 133
  - type: qdevice
    name: emerald
    attributes:
      vendor: amazon
      qrmi_type: braket-gate
      cost-per-task: 0.30
    with:
      - type: qpu
attributes:
  heron:
    vendor: ibm
    qrmi_type: qiskit-runtime-service
