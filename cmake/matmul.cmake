# Compiles the matmul kernels once per instruction set, and once more with its integer dot product.
# src/backend/cpu/matmul.c checks for the same features at run time.
set(avx2_matmul_flags -mfma)
set(avx2_dot_flags -mavxvnni)
set(avx512_dot_flags -mavx512vnni)
set(neon_dot_flags -march=armv8.2-a+dotprod)

foreach(isa IN LISTS instruction_sets)
  set(variants ${isa})
  if(DEFINED ${isa}_dot_flags)
    list(APPEND variants ${isa}_dot)
  endif()
  foreach(variant IN LISTS variants)
    set(target riffle_matmul_${variant})
    add_library(${target} OBJECT ${matmul_sources})
    riffle_configure(${target})
    target_compile_definitions(${target} PRIVATE RIFFLE_ISA_${isa} KERNEL_SUFFIX=_${variant})
    target_compile_options(${target} PRIVATE
      ${${isa}_flags} ${${isa}_matmul_flags} ${${variant}_flags} -fno-tree-vectorize
      # Allocating each loop's registers by itself keeps copies out of the micro-kernel.
      $<$<C_COMPILER_ID:GNU>:-fira-region=all>)
    list(APPEND library_objects $<TARGET_OBJECTS:${target}>)
  endforeach()
endforeach()
