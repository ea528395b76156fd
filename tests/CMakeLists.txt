file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(conformance ${conformance_sources})
riffle_configure(conformance)
target_link_libraries(conformance PRIVATE riffle_static m)
