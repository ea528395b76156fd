# Installs the libraries with their pkg-config file and CMake package. Both can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/riffle)
install(TARGETS riffle riffle_static EXPORT riffle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/riffle TYPE INCLUDE)
install(EXPORT riffle NAMESPACE riffle:: FILE riffle-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(riffle-config-version.cmake COMPATIBILITY SameMajorVersion)

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/riffle.pc.in riffle.pc @ONLY)

install(FILES ${PROJECT_BINARY_DIR}/riffle-config-version.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/riffle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)
