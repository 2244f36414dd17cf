add_library(gruppetto-analysis STATIC
  causes.cpp
  charts.cpp
  csv_writer.cpp
  page.cpp
  perfetto.cpp
  run_view.cpp
  savings.cpp
  stories.cpp
  suspects.cpp
  svg.cpp
  timeline.cpp)
target_link_libraries(gruppetto-analysis
  PUBLIC gruppetto-parts
  PRIVATE nlohmann_json::nlohmann_json)
