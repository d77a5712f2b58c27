#!/bin/sh
#SBATCH --job-name=two-nodes
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --mem=64M
#SBATCH --time=5

# The second task sends a line to the first, which prints it.
export HEAD=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)

srun sh -c '
  if [ "$SLURM_PROCID" = 0 ]; then
    nc -l -p 5000 -e sh -c "head -n 1 > /tmp/heard"
    echo "Task 0 heard: $(cat /tmp/heard)"
  else
    until echo "hello from task $SLURM_PROCID of $SLURM_NTASKS" | nc "$HEAD" 5000 2>/dev/null; do sleep 1; done
  fi'
