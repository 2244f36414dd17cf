#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs the tests. Arguments go to CMake.
# The slowest ones, and those against real Slurm daemons, are in `.ci/run heavy slurm`.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_missing libgtest-dev librapidcheck-dev libbenchmark-dev python3-pytest \
    python3-pytest-xdist python3-h5py python3-pandas hmmer hmmer-examples \
    gfortran clang git pkg-config dpkg-dev file groff-base parallel gdb chromium strace tmux \
    libopenblas0-pthread libblis4-pthread
configure build -DGRUPPETTO_BUILD_TESTS=ON "$@"
build build
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
pytest -m 'not (alone or heavy or slurm)' --numprocesses 4
