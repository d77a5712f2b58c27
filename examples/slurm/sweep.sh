#!/bin/sh
#SBATCH --job-name=squares
#SBATCH --array=0,6,16-24:4
#SBATCH --time=5

echo "$SLURM_ARRAY_TASK_ID squared is $((SLURM_ARRAY_TASK_ID * SLURM_ARRAY_TASK_ID))"
