add_unit_tests(sim_tests readers_test.cpp trial_test.cpp)
target_link_libraries(sim_tests PRIVATE gruppetto-sim)
