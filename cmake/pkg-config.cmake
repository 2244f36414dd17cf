# The .pc files. Part of install.cmake.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

function(install_pc_file name description requires cflags libs)
  list(JOIN cflags " " cflags)
  list(JOIN libs " " libs)
  configure_file(cmake/gruppetto.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

set(cflags "-I\${includedir}")
foreach(folder IN LISTS Boost_INCLUDE_DIRS)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    list(APPEND cflags -I${folder})
  endif()
endforeach()

set(libs "-L\${libdir}" -lgruppetto)
if(BUILD_SHARED_LIBS)
  gruppetto_link_files(needed Boost::serialization)
  list(APPEND libs "-Wl,-rpath,\${libdir}")
else()
  # A C or Fortran compiler does not link C++'s run-time library by itself.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  gruppetto_link_files(needed ${dependency_files} ${runtime})
endif()
foreach(file IN LISTS needed)
  get_filename_component(folder ${file} DIRECTORY)
  set(search_path -Wl,-rpath,${folder})
  if(file MATCHES "^/.*\\.so" AND NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES
     AND NOT search_path IN_LIST libs)
    list(APPEND libs ${search_path})
  endif()
  list(APPEND libs ${file})
endforeach()

install_pc_file(gruppetto "${PROJECT_DESCRIPTION}" "" "${cflags}" "${libs}")
install_pc_file(gruppetto-instrument "Gruppetto's hooks for -finstrument-functions" gruppetto ""
  "-L\${libdir};-Wl,--undefined=__cyg_profile_func_enter;-lgruppetto-instrument")
if(GRUPPETTO_FORTRAN)
  install_pc_file(gruppetto-fortran "Gruppetto's module for ${CMAKE_Fortran_COMPILER_ID} Fortran"
    gruppetto "-g;-I\${libdir}/gruppetto/fortran" "-L\${libdir};-lgruppetto-fortran")
endif()
