#!/usr/bin/env bash
# Runs the Snakefile beside this script in the current folder, on this host, or as a batch script on
# all nodes of the job. Arguments go to `gruppetto run`.
set -euo pipefail
example=${EXAMPLE:-$(dirname "$(realpath "$0")")} # Slurm runs a copy of a batch script
profile=${PROFILE:-$example/../../../profiles/snakemake}

export GRUPPETTO_RUN=$PWD/run
mkdir -- "$GRUPPETTO_RUN"
gruppetto run --open --quiet --out "$GRUPPETTO_RUN" "$@" &
code=0
snakemake --snakefile "$example/Snakefile" --profile "$profile" || code=$?
gruppetto close "$GRUPPETTO_RUN"
wait $! || true
gruppetto report "$GRUPPETTO_RUN" --tasks
exit $code
