# shellcheck shell=bash
# Sourced by the other scripts, which then run in the repository's root.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# The distribution's own, which sees the python3-* packages.
python=${PYTHON:-/usr/bin/python3}

may_use_apt() {
    command -v apt-get >/dev/null || return 1
    [ "$(id -u)" != 0 ] || return 0
    # Clusters have sudo, but not for their users. It asks for a password only of those who may use it.
    local answer
    answer=$(LC_ALL=C sudo --non-interactive --validate 2>&1) ||
        [[ $answer == *' is required'* ]]
}

# A shell may have them only as functions, and then the variables name the programs.
find_conda() {
    local name
    for name in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
        type -P "$name" && return
    done
}

environment_prefix() {
    "$conda" run --name gruppetto printenv CONDA_PREFIX | grep ^/
}

# Makes or updates the environment of environment.yml, and puts it first for all that follows.
enter_environment() {
    local prefix verb=update
    prefix=$(environment_prefix 2>/dev/null) || verb=create
    # A copy of the file tells what the environment holds.
    if [ $verb = create ] || ! cmp -s environment.yml "$prefix/environment.yml"; then
        echo "installing the conda environment gruppetto, with $conda"
        CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
            "$conda" env $verb --quiet --name gruppetto --file environment.yml
        prefix=$(environment_prefix)
        cp environment.yml "$prefix"
    fi
    echo "using the conda environment gruppetto, in $prefix"
    export PATH=$prefix/bin:$PATH CONDA_PREFIX=$prefix CMAKE_PREFIX_PATH=$prefix
    export CC=gcc CXX=g++ FC=gfortran
    python=$prefix/bin/python3
}

explain_lack_of_installer() {
    echo "
Nothing could be installed: you may not use apt here, and none of micromamba, mamba and conda is on
PATH. If something is missing, get one of those three, which need no root, and run this again. Or
provide what docs/guides/install.md lists in another way, such as with \`module load\`."
}

# Who has activated the environment wants it, even where apt would do.
if [[ ${CONDA_PREFIX:-} != */gruppetto ]] && may_use_apt; then
    packages_from=apt
elif conda=$(find_conda); then
    packages_from=conda
    enter_environment
else
    packages_from=nowhere
    trap '[ $? = 0 ] || explain_lack_of_installer >&2' EXIT
fi

# Debian's and Ubuntu's names. environment.yml has conda-forge's.
install_missing() {
    [ $packages_from = apt ] || return 0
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
        libdw-dev python3-dev pybind11-dev python3-cloudpickle
    # A folder that was configured outside the environment would keep the host's libraries.
    local afresh=()
    [ $packages_from != conda ] || grep -qsF "=$CONDA_PREFIX/bin/cmake" "$1/CMakeCache.txt" ||
        afresh=(--fresh)
    cmake "${afresh[@]}" -B "$@" -DCMAKE_UNITY_BUILD=ON -DPython_EXECUTABLE="$python" \
        --log-level=WARNING
}

# build FOLDER [TARGET...]
build() {
    cmake --build "$1" --parallel "$(nproc)" ${2:+--target} "${@:2}"
}

pytest() {
    "$python" -m pytest -q "$@"
}
