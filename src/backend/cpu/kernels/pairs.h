/* The index pairs of a join, from each left key's range of right ones. */
#ifndef RIFFLE_KERNELS_PAIRS_H
#define RIFFLE_KERNELS_PAIRS_H

static size_t size_ranges(size_t *restrict starts, size_t *restrict ends, size_t count,
                          size_t least, size_t none)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        bool matched = (int64_t)ends[i] > (int64_t)starts[i];
        total += ends[i] = matched ? ends[i] - starts[i] : least;
        starts[i] = matched ? starts[i] : none;
    }
    return total;
}

/* Each key writes this many pairs whether it has them or not, so that short ranges need no branch.
 */
#define AT_ONCE (LANES < 4 ? 4 : LANES)

static void write_pairs(const size_t *starts, const size_t *sizes, size_t first_row, size_t count,
                        char *left_indices, char *right_indices)
{
    loose_size *lefts = (loose_size *)left_indices, *rights = (loose_size *)right_indices;
    for (size_t i = 0, done = 0; done < count; i++) {
        const size_t size = sizes[i], start = starts[i];
        size_t k = 0;
        if (done + size + AT_ONCE <= count) {
            do {
                UNROLLED
                for (size_t n = 0; n < AT_ONCE; n += LANES) {
                    vec_store(lefts + done + k + n, vec_splat((lane)(first_row + i)));
                    vec_store(rights + done + k + n,
                              vec_add(vec_splat((lane)(start + k + n)), vec_iota()));
                }
            } while ((k += AT_ONCE) < size);
        }
        for (; k < size && done + k < count; k++) {
            lefts[done + k] = first_row + i;
            rights[done + k] = start + k;
        }
        done += size;
    }
}

#endif
