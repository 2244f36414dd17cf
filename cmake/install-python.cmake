# The Python package. Part of install.cmake.
if(SKBUILD)
  set(packages_dir .)
else()
  # Where this Python keeps packages under its own prefix. For a distribution's that is /usr/local.
  execute_process(COMMAND ${Python_EXECUTABLE} -c [[
import os, sysconfig
print(os.path.relpath(sysconfig.get_path("platlib"), sysconfig.get_path("data")), end="")]]
    OUTPUT_VARIABLE packages_dir COMMAND_ERROR_IS_FATAL ANY)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
add_dependencies(installable gruppetto-python)
set_target_properties(gruppetto-python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gruppetto-python DESTINATION ${packages_dir}/gruppetto)
install(DIRECTORY python/gruppetto DESTINATION ${packages_dir} PATTERN __pycache__ EXCLUDE)
