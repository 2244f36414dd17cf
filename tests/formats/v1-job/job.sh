#!/bin/bash
#SBATCH --job-name=gruppetto
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=/tmp/sample/job/run/slurm.out
#SBATCH --nodes=2
#SBATCH --time=10

cd /tmp/sample/job || exit 70
export GRUPPETTO_CAMPAIGN=119068ec5f9a3d51/3
exec /tmp/sample/bin/gruppetto run --retries 2 --workdir / --resume --requeue --out /tmp/sample/job/run -- /tmp/sample/job/run/tasks.txt
