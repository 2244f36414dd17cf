file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gruppetto-sim STATIC ${sources})
target_link_libraries(gruppetto-sim PUBLIC gruppetto-parts)
