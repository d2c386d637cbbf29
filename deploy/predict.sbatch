#!/bin/bash
# sbatch predict.sbatch MODEL INPUT OUTPUT
#SBATCH --job-name=medley
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# A rank with a bad record exits 1 at its end, which must not stop the others.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 \
  medley predict "$1" "$2" --out "$3/" --resume
