add_unit_tests(core_tests
  adaptive_test.cpp failures_test.cpp fault_simulation_test.cpp policies_test.cpp speed_test.cpp stragglers_test.cpp)
target_link_libraries(core_tests PRIVATE gruppetto-sim)
