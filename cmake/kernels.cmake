# Compiles the CPU kernels once per instruction set and lane width. Only these objects see
# instruction-set flags; src/backend/cpu/detect.c checks for the same features at run time.
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt -mf16c)
set(avx512_flags ${avx2_flags} -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2
  -mprefer-vector-width=512)

set_source_files_properties(${kernel_sources} PROPERTIES
  # These are vectors already; the compiler's own attempts only add shuffles.
  COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
set_source_files_properties(src/backend/cpu/kernels/quantize.c src/backend/cpu/kernels/slots.c
  src/backend/cpu/kernels/numbers.c src/backend/cpu/kernels/sorted.c PROPERTIES
  # Plain loops for the compiler to vectorize. Nobody reads the exception flags or errno.
  COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math;-fno-math-errno")

# Vectors built lane by lane are slower than the loops that they would replace.
set_source_files_properties(src/backend/cpu/take.c PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

foreach(isa IN LISTS instruction_sets)
  foreach(bits 8 16 32 64)
    set(target riffle_kernels_${isa}_${bits})
    add_library(${target} OBJECT ${kernel_sources})
    riffle_configure(${target})
    target_compile_definitions(${target} PRIVATE
      RIFFLE_ISA_${isa} LANE_BITS=${bits} KERNEL_SUFFIX=_${isa}_${bits})
    target_compile_options(${target} PRIVATE ${${isa}_flags})
    list(APPEND library_objects $<TARGET_OBJECTS:${target}>)
  endforeach()
endforeach()
