/* One row of floats times one column would use one lane. So its slabs take the place of lines. */
#include "read.h"

ALWAYS_INLINE words multiply_slabs(source a, source b, size_t offset, bool near_end)
{
    words sums = {0};
    for (size_t end = offset + RIFFLE_SLAB_BYTES; offset < end; offset += VECTOR_BYTES) {
        words first[LANES], second[LANES];
        read_square(a, offset, near_end, first);
        read_square(b, offset, near_end, second);
        UNROLLED
        for (size_t word = 0; word < LANES; word++)
            sums = multiply_floats(sums, first[word], second[word]);
    }
    return sums;
}

float STEP(dot)
(const riffle_matmul_job *job, size_t slabs)
{
    source a = {riffle_host_pointer(job->a), slabs * RIFFLE_SLAB_BYTES, RIFFLE_SLAB_BYTES},
           b = {riffle_host_pointer(job->b), a.bytes, a.stride};
    float total = -0.0F;
    for (size_t done = 0; done < slabs; done += LANES) {
        floats sums = (floats)(done + LANES <= slabs ? multiply_slabs(a, b, done * a.stride, false)
                                                     : multiply_slabs(a, b, done * a.stride, true));
        for (size_t k = 0; k < min_size(LANES, slabs - done); k++)
            total += sums[k];
    }
    return total;
}
