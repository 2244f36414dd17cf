# All that Gruppetto and its tests need, for those without root. scripts/common.sh has Debian's names.
name: gruppetto
channels:
  - conda-forge
dependencies:
  # To build
  - c-compiler
  - cxx-compiler
  - fortran-compiler
  - binutils
  - cmake>=3.22
  - make
  - ninja
  - pkg-config
  - openmpi>=4.1
  - libboost-devel
  - libboost-mpi
  - cli11
  - eigen
  - elfutils
  - fmt
  - hdf5
  - libhwloc>=2.1
  - libsvm
  - libxgboost=*=cpu*
  - nlohmann_json
  - openssl
  - pcre2
  - xxhash
  # The Python package
  - python>=3.9
  - pip
  - cloudpickle
  - pybind11
  - scikit-build-core
  - h5py
  - joblib
  - numpy
  - pandas
  # The tests and examples
  - benchmark
  - gtest
  - rapidcheck
  - pytest
  - pytest-xdist
  - emcee
  - ipykernel
  - matplotlib-base
  - nbclient
  - scikit-learn
  - scipy
  - gdb
  - groff
  - parallel
  - strace
  - tmux
