# The installed package. It names nothing of its own by an absolute path, so it can be moved.
include(CMakePackageConfigHelpers)
include(link-files)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gruppetto)

set(libraries gruppetto gruppetto-instrument)
if(GRUPPETTO_FORTRAN)
  list(APPEND libraries gruppetto-fortran)
endif()
# All that `cmake --install` needs.
add_custom_target(installable)
add_dependencies(installable ${libraries} gruppetto-command)

# A static library's users get the very files that it was built with. Searching again could find
# another MPI or HDF5.
get_target_property(dependencies gruppetto LINK_LIBRARIES)
gruppetto_link_files(dependency_files ${dependencies})
if(NOT BUILD_SHARED_LIBS)
  list(TRANSFORM dependency_files REPLACE "(.+)" "$<LINK_ONLY:\\1>" OUTPUT_VARIABLE private_files)
  set_property(TARGET gruppetto PROPERTY INTERFACE_LINK_LIBRARIES
    Boost::serialization ${private_files})
endif()

set_target_properties(${libraries} gruppetto-command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(BUILD_SHARED_LIBS)
  set_property(TARGET ${libraries} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS ${libraries} EXPORT gruppetto-targets)
install(DIRECTORY framework/include/ TYPE INCLUDE)
# For a Fortran compiler other than the one that made the module: its parts as one source, each after
# those that it uses.
set(module_parts status init_hook values kernels futures gruppetto gruppetto_mpi)
list(TRANSFORM module_parts REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/framework/fortran/\\1.f90")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${module_parts})
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${module_parts}
  OUTPUT_FILE ${PROJECT_BINARY_DIR}/gruppetto.f90 COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${PROJECT_BINARY_DIR}/gruppetto.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gruppetto)
if(GRUPPETTO_FORTRAN)
  install(FILES ${PROJECT_BINARY_DIR}/framework/fortran/modules/gruppetto.mod
    ${PROJECT_BINARY_DIR}/framework/fortran/modules/gruppetto_mpi.mod
    DESTINATION ${gruppetto_module_dir})
endif()
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/gruppetto)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/gruppetto)

install(EXPORT gruppetto-targets NAMESPACE gruppetto:: DESTINATION ${package_dir})
write_basic_package_version_file(gruppetto-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_package_config_file(cmake/gruppetto-config.cmake.in gruppetto-config.cmake
  INSTALL_DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/gruppetto-config.cmake
  ${PROJECT_BINARY_DIR}/gruppetto-config-version.cmake
  cmake/gruppetto-instrument.cmake
  DESTINATION ${package_dir})
include(pkg-config)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
# A wheel's root is the folder of packages, and it has others for the rest of an environment.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
  set(CMAKE_INSTALL_MANDIR ${SKBUILD_DATA_DIR}/share/man)
endif()
install(TARGETS gruppetto-command)
install(FILES scripts/completion.bash RENAME gruppetto
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY profiles/snakemake DESTINATION ${CMAKE_INSTALL_DATADIR}/gruppetto
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
# The page is made from the command's own help, which a cross build cannot run.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT gruppetto.1
    COMMAND bash ${PROJECT_SOURCE_DIR}/scripts/manual.sh $<TARGET_FILE:gruppetto-command> gruppetto.1
    DEPENDS gruppetto-command scripts/manual.sh VERBATIM)
  add_custom_target(gruppetto-manual ALL DEPENDS gruppetto.1)
  add_dependencies(installable gruppetto-manual)
  install(FILES ${PROJECT_BINARY_DIR}/gruppetto.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(GRUPPETTO_PYTHON)
  include(install-python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(deb)
endif()
