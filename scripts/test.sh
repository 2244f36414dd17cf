#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs the tests. Arguments go to CMake.
# The slowest ones, and those against real Slurm daemons, are in `.ci/run heavy conda slurm`.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_missing libgtest-dev librapidcheck-dev libbenchmark-dev python3-pytest \
    python3-pytest-xdist python3-h5py python3-pandas hmmer hmmer-examples \
    gfortran clang git pkg-config dpkg-dev file groff-base parallel gdb chromium strace tmux \
    libopenblas0-pthread libblis4-pthread python3-numpy python3-scipy python3-emcee python3-sklearn \
    python3-joblib python3-matplotlib python3-nbclient python3-ipykernel
configure build -DGRUPPETTO_BUILD_TESTS=ON "$@"
# CPython's own tests of executors. The package's name has Python's version in it.
install_missing "lib$(basename "$(realpath -m /usr/bin/python3)")-testsuite"
build build
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
pytest -m 'not (alone or heavy or conda or slurm)' --numprocesses 4
