#!/usr/bin/env bash
# Tells Snakemake how the task of that name stands: running, success or failed.
set -u
run=$GRUPPETTO_RUN

state=$(gruppetto status "$run" "$1")
if [[ $state == failed ]]; then
    # The master may be about to blame a worker, and to run the task again on another.
    sleep 1
    state=$(gruppetto status "$run" "$1")
fi
case $state in
succeeded) echo success ;;
running) echo running ;;
queued | waiting)
    # A run that is between two allocations goes on, and one that has ended does not.
    if [[ -e $run/run.h5 && $(gruppetto status "$run") == stopped:* ]]; then
        echo "gruppetto-status: $run has ended before $1 has run" >&2
        echo failed
    else
        echo running
    fi
    ;;
*)
    echo "gruppetto-status: \`gruppetto output $run $1 --stderr\` has what the job printed" >&2
    echo failed
    ;;
esac
