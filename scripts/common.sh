# shellcheck shell=bash
# Sourced by the other scripts, which then run in the repository's root.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Debian's and Ubuntu's names. Elsewhere, install their equivalents first.
install_missing() {
    command -v apt-get >/dev/null || return 0
    local missing=() package as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# configure FOLDER [CMAKE_FLAG...]
configure() {
    install_missing g++ make cmake libopenmpi-dev openmpi-bin libboost-mpi-dev \
        libboost-serialization-dev libhdf5-dev libcli11-dev libfmt-dev nlohmann-json3-dev \
        libxxhash-dev libpcre2-dev libhwloc-dev libeigen3-dev libxgboost-dev libsvm-dev libssl-dev \
        libdw-dev
    cmake -B "$@" -DCMAKE_UNITY_BUILD=ON --log-level=WARNING
}

# build FOLDER [TARGET...]
build() {
    cmake --build "$1" --parallel "$(nproc)" ${2:+--target} "${@:2}"
}

# The distribution's own, which sees the python3-* packages.
python=${PYTHON:-/usr/bin/python3}
pytest() {
    "$python" -m pytest -q "$@"
}
