# Warnings and sanitizers for this project's own targets.
set(c_family "$<COMPILE_LANGUAGE:C,CXX>")
set(gfortran "$<COMPILE_LANG_AND_ID:Fortran,GNU>")
add_compile_options("$<${c_family}:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion>"
                    "$<${gfortran}:-Wall;-Wextra>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises it falsely inside std::string's operator+.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(GRUPPETTO_WERROR)
  add_compile_options("$<$<OR:${c_family},${gfortran}>:-Werror>")
endif()
if(GRUPPETTO_SANITIZE)
  add_compile_options(-fsanitize=${GRUPPETTO_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${GRUPPETTO_SANITIZE})
endif()
