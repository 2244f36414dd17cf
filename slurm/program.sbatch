#!/bin/bash
# Runs a program that is linked with Gruppetto on the whole allocation:
#   sbatch [--nodes=... --time=...] slurm/program.sbatch ./program [ITS ARGUMENTS]
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=1:00:00
# Keep the allocation when a node fails.
#SBATCH --no-kill
# Let the job be requeued, and keep its log.
#SBATCH --requeue
#SBATCH --open-mode=append

# The flags of `gruppetto run`. --requeue goes on past the time limit.
export GRUPPETTO_OPTIONS="--out gruppetto-runs/job-$SLURM_JOB_ID --requeue $GRUPPETTO_OPTIONS"
# No srun or mpirun: the program launches itself so that it survives a lost node.
# With exec, Slurm's signals reach it.
exec "$@"
