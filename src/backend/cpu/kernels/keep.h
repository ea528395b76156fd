/* Keeping the elements that a mask of bytes selects. */
#ifndef RIFFLE_KERNELS_KEEP_H
#define RIFFLE_KERNELS_KEEP_H

static size_t keep(const char *mask, const char *x, size_t count, char *out)
{
    size_t kept = 0, i = 0;
    for (; i + RIFFLE_GROUP <= count; i += RIFFLE_GROUP) {
        lane flags[RIFFLE_GROUP];
        ROLLED
        for (size_t k = 0; k < RIFFLE_GROUP; k++)
            flags[k] = (lane)(LANE_BITS == 8 ? mask[i + k] != 0 : (u8)mask[i + k]);
        UNROLLED
        for (size_t k = 0; k < RIFFLE_GROUP; k += LANES) {
            vec_mask chosen = vec_greater(vec_load(flags + k), vec_splat(0));
            vec_keep(vec_load(x + (i + k) * LANE_BYTES), chosen, out + kept * LANE_BYTES);
            kept += mask_count(chosen);
        }
    }
    for (; i < count; kept += mask[i++] != 0)
        memcpy(out + kept * LANE_BYTES, x + i * LANE_BYTES, LANE_BYTES);
    return kept;
}

#endif
