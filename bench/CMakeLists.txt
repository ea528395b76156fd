enable_language(CXX)
find_package(hwy 1.3 REQUIRED)
find_package(mimalloc REQUIRED)
find_package(dnnl 3 REQUIRED)
find_package(TBB REQUIRED)
find_library(OPENCL_LIBRARY OpenCL REQUIRED)

file(GLOB peer_sources CONFIGURE_DEPENDS *.cpp)
add_executable(peers ${peer_sources})
target_compile_features(peers PRIVATE cxx_std_20)
target_compile_definitions(peers PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_compile_options(peers PRIVATE -Wall -Wextra)
# The peers bring a newer C++ library than the linker sees.
target_link_options(peers PRIVATE LINKER:--allow-shlib-undefined)
target_link_libraries(peers PRIVATE riffle hwy::hwy_contrib mimalloc DNNL::dnnl TBB::tbb
  ${OPENCL_LIBRARY} ${CMAKE_DL_LIBS})
