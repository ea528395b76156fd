/* The highest key of each of many short rows. */
#ifndef RIFFLE_KERNELS_HIGHEST_KEYS_H
#define RIFFLE_KERNELS_HIGHEST_KEYS_H

#define LEAST_SHORT_ROW 5
#define LEAST_LONG_ROW 256

/* The keys are followed by a vector of any others. */
static void find_highest_keys(const lane *keys, size_t rows, size_t length, riffle_partials results)
{
    size_t last = (length - 1) / LANES * LANES;
    vec_mask in_row = mask_first(length - last);
    for (size_t r = 0; r < rows; r++, keys += length) {
        vec best = vec_select(in_row, vec_load(keys + last), vec_splat(LANE_MIN));
        for (size_t i = 0; i < last; i += LANES)
            best = vec_max(best, vec_load(keys + i));
        UNROLLED
        for (size_t bit = 0; bit < floor_log2(LANES); bit++)
            best = vec_max(best, vec_swap_lanes(best, (size_t)1 << bit));
        memcpy(results.values + r * LANE_BYTES, &best, LANE_BYTES);
        if (!results.indices) continue;
        /* Without a branch on where it is, which would be mispredicted. */
        size_t place = 0;
        for (size_t end = last + LANES; end;) {
            size_t start = (end - 1) / 64 * 64;
            uint64_t found = 0;
            for (; end > start; end -= LANES)
                found =
                    found << LANES % 64 | mask_bits(vec_equal(vec_load(keys + end - LANES), best));
            place = found ? start + (size_t)__builtin_ctzll(found) : place;
        }
        results.indices[r] = (int64_t)place;
    }
}

#endif
