file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(gruppetto PRIVATE ${sources})
