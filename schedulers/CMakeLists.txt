target_sources(gruppetto PRIVATE table.cpp iqr.cpp none.cpp)
