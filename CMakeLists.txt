cmake_minimum_required(VERSION 3.22)

file(STRINGS include/riffle/status.h version REGEX "define RIFFLE_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(riffle VERSION ${version} LANGUAGES C DESCRIPTION "Array primitives at memory speed")

option(RIFFLE_CLI "Build the riffle command, which needs Jansson" ${PROJECT_IS_TOP_LEVEL})
option(RIFFLE_TESTS "Build the C tests" OFF)
option(RIFFLE_BENCH "Build the comparisons with peers" OFF)
option(RIFFLE_FUZZ "Build the fuzz targets, which need Clang" OFF)
option(RIFFLE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(GNUInstallDirs)

# GCC clears and copies small structs with string instructions, which slow a short call by a third.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(short_struct_flags -mstringop-strategy=libcall)
endif()

# The settings of all of Riffle's own C code.
function(riffle_configure target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_include_directories(${target} PRIVATE ${riffle_SOURCE_DIR}/include ${riffle_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE 
    ${riffle_SOURCE_DIR}/third_party/opencl ${riffle_SOURCE_DIR}/third_party/dlpack)
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers
    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes -Wstrict-prototypes>
    $<$<BOOL:${RIFFLE_WERROR}>:-Werror>
    ${short_struct_flags}
    # A parent project without a build type must not get slow kernels.
    $<$<CONFIG:>:-O3>)
endfunction()

function(riffle_embed symbol base pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  add_custom_command(OUTPUT ${symbol}.c
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DOUTPUT=${symbol}.c -DBASE=${base} "-DFILES=${files}"
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} cmake/embed.cmake VERBATIM)
  target_sources(riffle_objects PRIVATE ${symbol}.c)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/backend/cpu/kernels/*.c)
file(GLOB matmul_sources CONFIGURE_DEPENDS src/backend/cpu/kernels/matmul/*.c)
list(REMOVE_ITEM sources ${kernel_sources} ${matmul_sources})
# Those are the command's.
list(FILTER sources EXCLUDE REGEX "/src/audit/[^/]*$")
add_library(riffle_objects OBJECT ${sources})
riffle_configure(riffle_objects)
riffle_embed(riffle_embedded_tables ${PROJECT_SOURCE_DIR} tuning/*.tuning)
riffle_embed(riffle_embedded_kernels ${PROJECT_SOURCE_DIR}/src/backend/gpu/kernels src/backend/gpu/kernels/*.cl)

set(library_objects $<TARGET_OBJECTS:riffle_objects>)
include(cmake/kernels.cmake)
include(cmake/matmul.cmake)

add_library(riffle SHARED ${library_objects})
add_library(riffle_static STATIC ${library_objects})
set_target_properties(riffle PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(riffle_static PROPERTIES OUTPUT_NAME riffle EXPORT_NAME static)
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(riffle PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
foreach(library riffle riffle_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE -pthread ${CMAKE_DL_LIBS})
endforeach()
add_library(riffle::riffle ALIAS riffle)
add_library(riffle::static ALIAS riffle_static)

if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/install.cmake)
endif()
if(RIFFLE_CLI)
  add_subdirectory(cli)
endif()
if(RIFFLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RIFFLE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(RIFFLE_BENCH)
  add_subdirectory(bench)
endif()
