#!/usr/bin/env bash
# Tells Snakemake how the task of that name stands: running, success or failed.
set -u
run=$GRUPPETTO_RUN

# A run that is between two allocations goes on. One whose master is silent may, for a while.
has_ended() {
    if [[ -e $run/run.h5 ]]; then
        [[ $(gruppetto status "$run") == stopped:* ]]
    else
        [[ -n $(find "$run/journal" -mmin +2) &&
            $(gruppetto status "$run") == 'dead: the master has been killed'* ]]
    fi
}

state=$(gruppetto status "$run" "$1")
if [[ $state == failed ]]; then
    # The master may be about to blame a worker, and to run the task again on another.
    sleep 1
    state=$(gruppetto status "$run" "$1")
fi
case $state in
succeeded) echo success ;;
queued | waiting | running)
    if has_ended; then
        echo "gruppetto-status: $run has ended before $1 has" >&2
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
