#!/bin/bash
# Runs a file of shell commands on the whole allocation:
#   sbatch [--nodes=... --time=...] slurm/tasks.sbatch tasks.txt [FLAGS OF gruppetto run]
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=1:00:00
# Keep the allocation when a node fails.
#SBATCH --no-kill
# Let the job be requeued, and keep its log.
#SBATCH --requeue
#SBATCH --open-mode=append

# No srun or mpirun: Gruppetto launches itself so that it survives a lost node.
# With exec, Slurm's signals reach it. --requeue goes on past the time limit.
exec gruppetto run --out "gruppetto-runs/job-$SLURM_JOB_ID" --requeue "$@"
