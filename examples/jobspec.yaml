# A Flux jobspec, for berth run: two tasks with a core each.
version: 1
resources:
  - type: node
    count: 2
    with:
      - type: slot
        count: 1
        label: task
        with:
          - { type: core, count: 1 }
tasks:
  - command: [sh, -c, "echo task $FLUX_TASK_RANK of $FLUX_JOB_SIZE"]
    slot: task
    count: { per_slot: 1 }
attributes:
  system:
    duration: 300
    job: { name: ranks }
