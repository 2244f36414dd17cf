find_package(HDF5 REQUIRED COMPONENTS C)

# A shared HDF5 with the S3 driver loads libcurl and some thirty libraries under it, which is half of
# what a `gruppetto add` or `gruppetto status` costs. From the static one, the linker takes none of that.
set(hdf5_for_command ${HDF5_C_LIBRARIES})
string(REGEX REPLACE "\\.so$" ".a" hdf5_archive "${HDF5_C_LIBRARY_hdf5}")
if(HDF5_C_LIBRARY_curl AND EXISTS "${hdf5_archive}")
  list(REMOVE_ITEM hdf5_for_command ${HDF5_C_LIBRARY_hdf5})
  # The archive's code cannot go into a module such as Python's.
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  list(PREPEND hdf5_for_command $<IF:${is_program},${hdf5_archive},${HDF5_C_LIBRARY_hdf5}>)
endif()
