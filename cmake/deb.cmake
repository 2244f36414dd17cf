# `cpack` makes a .deb. Part of install.cmake.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Gruppetto developers" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "It runs shell commands, or functions in C++, C, Fortran and Python, on workers.
It moves or copies the tasks of slow workers, survives dead ranks, and resumes.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/deb-dependencies.cmake)
set(CPACK_GRUPPETTO_FILES_TO_RUN ${gruppetto_mpirun})
set(CPACK_GRUPPETTO_FILES_TO_LINK ${dependency_files})
if(GRUPPETTO_PYTHON)
  set(CPACK_GRUPPETTO_PYTHON_PACKAGES python3-cloudpickle)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-h5py, python3-joblib, python3-pandas")
endif()
include(CPack)
