# The Python package. A build has a copy that can be imported, in python/.
set(package ${CMAKE_CURRENT_BINARY_DIR}/gruppetto)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
pybind11_add_module(gruppetto-python MODULE NO_EXTRAS ${sources})
set_target_properties(gruppetto-python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(gruppetto-python PRIVATE gruppetto-embedded)
# Other modules may have their own fmt, Boost or HDF5.
target_link_options(gruppetto-python PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gruppetto
  gruppetto/*.py gruppetto/*.pyi gruppetto/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gruppetto/${module} ${package}/${module} SYMBOLIC)
endforeach()
