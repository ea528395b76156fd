# Compiles the CPU kernels once per instruction set and lane width. Only these objects see
# instruction-set flags; src/backend/cpu/detect.c checks for the same features at run time.
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
set(avx2_flags -mavx2 -mbmi -mbmi2 -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2)

foreach(isa IN LISTS instruction_sets)
  foreach(bits 8 16 32 64)
    set(table riffle_kernels_${isa}_${bits})
    add_library(${table} OBJECT src/backend/cpu/kernels/kernels.c)
    riffle_configure(${table})
    target_compile_definitions(${table} PRIVATE
      RIFFLE_ISA_${isa} LANE_BITS=${bits} KERNEL_TABLE=${table})
    # The kernels are vectors already; the compiler's own attempts only add shuffles.
    target_compile_options(${table} PRIVATE ${${isa}_flags} -fno-tree-vectorize -fno-tree-slp-vectorize)
    list(APPEND library_objects $<TARGET_OBJECTS:${table}>)
  endforeach()
endforeach()
