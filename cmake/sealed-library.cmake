# add_sealed_library(NAME PARTS [STATIC]): a library of the archive PARTS, in which only the symbols
# that framework/public_symbols.txt names are global.
#
# A linker keeps one copy of each inline function and template instance. Ours of Eigen, CLI11 or fmt
# could so replace a user's that has another version or other flags, or be replaced by it. Hidden
# visibility does not prevent that in a static library. So the parts are linked into one object
# first, whose other symbols are then made local.
function(add_sealed_library name parts)
  set(symbols ${PROJECT_SOURCE_DIR}/framework/public_symbols.txt)
  # objcopy cannot localise GCC's "unique" symbols, nor any in code that waits for link time.
  target_compile_options(${parts} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  get_target_property(options ${parts} COMPILE_OPTIONS)
  if("${CMAKE_CXX_FLAGS};${options}" MATCHES -flto)
    target_compile_options(${parts} PRIVATE -fno-lto)
  endif()
  set_target_properties(${parts} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -fuse-ld=bfd -o ${object}.joined
            -Wl,--force-group-allocation,--whole-archive $<TARGET_FILE:${parts}>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbols=${symbols} ${object}.joined ${object}
    DEPENDS ${parts} ${symbols} VERBATIM)
  # The language tells a C or Fortran program that it needs C++'s run-time library.
  set_source_files_properties(${object} PROPERTIES EXTERNAL_OBJECT ON LANGUAGE CXX)
  add_library(${name} ${ARGN} ${object})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX UNITY_BUILD OFF)
endfunction()
