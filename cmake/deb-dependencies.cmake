# Read by cpack. Names the packages that dpkg-shlibdeps cannot see: the launcher's, and those that
# a program needs to link with Gruppetto.
function(packages_of result)
  set(packages)
  foreach(file IN LISTS ARGN)
    execute_process(COMMAND dpkg-query --search -- ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(file MATCHES "^/" AND owner MATCHES "^([^:, ]+)[:,]")
      list(APPEND packages ${CMAKE_MATCH_1})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages ", " packages)
  set(${result} "${packages}" PARENT_SCOPE)
endfunction()

if(CPACK_GENERATOR STREQUAL DEB)
  packages_of(CPACK_DEBIAN_PACKAGE_DEPENDS ${CPACK_GRUPPETTO_FILES_TO_RUN})
  packages_of(CPACK_DEBIAN_PACKAGE_RECOMMENDS ${CPACK_GRUPPETTO_FILES_TO_LINK})
endif()
