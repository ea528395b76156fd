find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_include OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(_core MODULE WITH_SOABI USE_SABI 3.10 ${binding_sources})
riffle_configure(_core)
target_include_directories(_core SYSTEM PRIVATE ${numpy_include})
target_link_libraries(_core PRIVATE riffle_static)
# Another extension may hold another Riffle; neither must see the other's symbols.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS _core DESTINATION riffle)
