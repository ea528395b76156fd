set(RIFFLE_TEST_EFFORT 100 CACHE STRING "Percent of the usual number of random cases")
set(RIFFLE_TEST_DEVICES "opencl;oclgrind;cuda" CACHE STRING "What to test besides the CPU")
option(RIFFLE_UNIT_TESTS "Also build the unit tests, which need cmocka" ON)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.c)
add_executable(conformance ${conformance_sources})
riffle_configure(conformance)
target_link_libraries(conformance PRIVATE riffle_static m)

function(riffle_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
    "RIFFLE_TUNING=none;RIFFLE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache/${name};ASAN_OPTIONS=allocator_may_return_null=1;TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0;LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/driver_leaks.txt;${test_ENVIRONMENT}")
endfunction()

set(simulator_tuning RIFFLE_TUNING=${CMAKE_CURRENT_SOURCE_DIR}/simulators.tuning)

foreach(isa IN LISTS instruction_sets)
  riffle_test(conformance_${isa} COMMAND conformance cpu ${RIFFLE_TEST_EFFORT} ENVIRONMENT RIFFLE_ISA=${isa})
endforeach()

if(opencl IN_LIST RIFFLE_TEST_DEVICES)
  foreach(kind svm-fine svm-coarse buffer)
    riffle_test(conformance_opencl_${kind} COMMAND conformance opencl ${RIFFLE_TEST_EFFORT}
      ENVIRONMENT RIFFLE_OPENCL_MEMORY=${kind} RIFFLE_CACHE_DIR=${PROJECT_SOURCE_DIR}/build/kernel-cache)
    # One at a time, so that only the first compiles the kernels.
    set_tests_properties(conformance_opencl_${kind} PROPERTIES RESOURCE_LOCK kernel-cache COST 100)
  endforeach()
endif()

if(oclgrind IN_LIST RIFFLE_TEST_DEVICES)
  # As a driver behind the OpenCL loader, since Riffle opens that by name. Unoptimized and not
  # inlined, because Oclgrind lacks some of the intrinsics that its own optimizer emits.
  find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind REQUIRED)
  riffle_test(conformance_oclgrind COMMAND conformance opencl 1
    ENVIRONMENT OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1
                "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable -Dalways_inline=noinline" ${simulator_tuning})
  # Oclgrind reports on standard error and leaves the exit status alone.
  set_tests_properties(conformance_oclgrind PROPERTIES COST 200
    PASS_REGULAR_EXPRESSION "Oclgrind Simulator.* 0 failed"
    FAIL_REGULAR_EXPRESSION "data race|Invalid (read|write)|divergence|Unaligned|FATAL")
endif()

if(cuda IN_LIST RIFFLE_TEST_DEVICES)
  add_subdirectory(cuda)
endif()

if(NOT RIFFLE_UNIT_TESTS)
  return()
endif()
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
  cmake_path(GET source STEM name)
  add_executable(unit_${name} ${source})
  riffle_configure(unit_${name})
  target_link_libraries(unit_${name} PRIVATE riffle_static ${CMOCKA_LIBRARY})
  riffle_test(unit_${name} COMMAND unit_${name})
endforeach()
target_link_libraries(unit_opencl PRIVATE m)
target_link_options(unit_out_of_memory PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)
