#!/bin/sh
#SBATCH --job-name=checkpoint
#SBATCH --time=1
#SBATCH --signal=B:USR1@50

# Fifteen seconds of work, and a signal after ten. It keeps its place in /data, which must be a mounted claim.
step=$(cat /data/step 2>/dev/null || echo 0)
trap 'echo $step > /data/step; echo "Saved step $step"; exit 75' USR1

echo "Starting at step $step"
while [ "$step" -lt 15 ]; do
  sleep 1
  step=$((step + 1))
done
rm -f /data/step
echo "Finished"
