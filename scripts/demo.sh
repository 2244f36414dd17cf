#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs one job twice with a slowed worker.
# Arguments go to CMake.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

configure build "$@"
build build installable straggler hello

for policy in none adaptive; do
    printf '\n== 32 tasks of 1 s on 8 workers, worker 3 ten times slower, policy %s\n' $policy
    GRUPPETTO_OPTIONS="-n 8 --inject slow:3:10 --policy $policy --out build/demo-$policy --overwrite" \
        build/bin/straggler >/dev/null
done
printf '\nFor more: build/bin/gruppetto report build/demo-adaptive\n'
