add_unit_tests(unit_tests
  analysis_test.cpp arguments_test.cpp base_test.cpp channel_test.cpp probes_test.cpp
  properties_test.cpp record_test.cpp)
target_link_libraries(unit_tests PRIVATE gruppetto-analysis gruppetto-task-list rapidcheck)
target_compile_definitions(unit_tests PRIVATE FAKE_NVML="$<TARGET_FILE:fake_nvml>")
add_dependencies(unit_tests fake_nvml)
