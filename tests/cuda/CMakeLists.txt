# Without a GPU, the conformance suite runs on a simulated CUDA driver.
find_path(CUDA_INCLUDE nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_library(NVRTC_LIBRARY nvrtc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64 lib)
if(NOT CUDA_INCLUDE OR NOT NVRTC_LIBRARY)
  riffle_test(conformance_simulated_cuda COMMAND sh -c "echo 'skipped: no CUDA toolkit' && exit 77")
  return()
endif()

add_library(simulated_cuda SHARED simulated_driver.c declarations.c)
add_library(simulated_nvrtc SHARED simulated_nvrtc.c)
foreach(library simulated_cuda simulated_nvrtc)
  riffle_configure(${library})
  set_target_properties(${library} PROPERTIES C_VISIBILITY_PRESET default)
  target_include_directories(${library} SYSTEM PRIVATE ${CUDA_INCLUDE})
  target_link_libraries(${library} PRIVATE -pthread ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# It poses as an old version, because the real NVRTC opens itself by name.
set_target_properties(simulated_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 11.2)
target_compile_definitions(simulated_cuda PRIVATE "DIALECT=\"${CMAKE_CURRENT_SOURCE_DIR}/dialect.hpp\"")
target_compile_definitions(simulated_nvrtc PRIVATE "REAL_NVRTC=\"${NVRTC_LIBRARY}\"")

riffle_test(conformance_simulated_cuda COMMAND conformance cuda 8
  ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR} ${simulator_tuning})
set_tests_properties(conformance_simulated_cuda PROPERTIES COST 300)
