add_unit_tests(unit_tests
  arguments_test.cpp base_test.cpp channel_test.cpp properties_test.cpp record_test.cpp)
target_link_libraries(unit_tests PRIVATE gruppetto-task-list rapidcheck)
