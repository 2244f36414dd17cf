include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gruppetto)

install(TARGETS gruppetto EXPORT gruppetto-targets)
install(TARGETS gruppetto-command)
install(DIRECTORY framework/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT gruppetto-targets NAMESPACE gruppetto:: DESTINATION ${package_dir})

write_basic_package_version_file(gruppetto-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_package_config_file(cmake/gruppetto-config.cmake.in gruppetto-config.cmake
  INSTALL_DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/gruppetto-config.cmake
  ${PROJECT_BINARY_DIR}/gruppetto-config-version.cmake
  DESTINATION ${package_dir})
