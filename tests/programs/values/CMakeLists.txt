add_executable(values values.cpp)
target_link_libraries(values PRIVATE gruppetto::gruppetto)
target_include_directories(values SYSTEM PRIVATE ${Eigen_INCLUDE_DIR})
