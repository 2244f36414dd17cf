file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_unit_tests(core_tests ${sources})
target_link_libraries(core_tests PRIVATE gruppetto-sim)
