# A project written against version 0.1.0. Nothing in this folder may be adapted to a later one.
cmake_minimum_required(VERSION 3.22)
project(released C CXX Fortran)
find_package(gruppetto 0.1 REQUIRED COMPONENTS fortran)

add_executable(cpp_program cpp_program.cpp)
target_link_libraries(cpp_program PRIVATE gruppetto::gruppetto)

add_executable(c_program c_program.c)
target_link_libraries(c_program PRIVATE gruppetto::gruppetto)
gruppetto_instrument(c_program SOURCES c_program.c EXCLUDE_FUNCTIONS note EXCLUDE_FILES /nowhere/)

add_executable(fortran_program fortran_program.f90)
target_link_libraries(fortran_program PRIVATE gruppetto::fortran)
