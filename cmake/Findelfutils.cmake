# elfutils has no CMake package. Defines elfutils::elf and elfutils::dw.
find_path(elfutils_INCLUDE_DIR elfutils/libdwfl.h)
find_library(elfutils_elf_LIBRARY elf)
find_library(elfutils_dw_LIBRARY dw)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(elfutils
  REQUIRED_VARS elfutils_dw_LIBRARY elfutils_elf_LIBRARY elfutils_INCLUDE_DIR)

foreach(library elf dw)
  if(elfutils_FOUND AND NOT TARGET elfutils::${library})
    add_library(elfutils::${library} UNKNOWN IMPORTED)
    set_target_properties(elfutils::${library} PROPERTIES
      IMPORTED_LOCATION ${elfutils_${library}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${elfutils_INCLUDE_DIR})
  endif()
endforeach()
