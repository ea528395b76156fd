/* The vocabulary of simd.h in plain C: vectors of one lane. */

#define VECTOR_BYTES LANE_BYTES
#define BLOCK_LANES LANES

typedef lane vec;
typedef bool vec_mask;

ALWAYS_INLINE vec vec_load(const void *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

ALWAYS_INLINE void vec_store(void *to, vec v) { memcpy(to, &v, sizeof v); }
ALWAYS_INLINE void vec_stream(void *to, vec v) { vec_store(to, v); }
ALWAYS_INLINE void stream_fence(void) {}
ALWAYS_INLINE vec vec_load_first(const void *from, size_t count)
{
    return (void)from, (void)count, 0;
}
ALWAYS_INLINE void vec_store_first(void *to, vec v, size_t count)
{
    (void)to, (void)v, (void)count;
}

ALWAYS_INLINE vec vec_splat(lane value) { return value; }
ALWAYS_INLINE vec vec_iota(void) { return lane_numbers[0]; }
ALWAYS_INLINE vec vec_add(vec a, vec b) { return (vec)((unsigned_lane)a + (unsigned_lane)b); }
ALWAYS_INLINE vec vec_sub(vec a, vec b) { return (vec)((unsigned_lane)a - (unsigned_lane)b); }
ALWAYS_INLINE vec vec_and(vec a, vec b) { return (vec)(a & b); }
ALWAYS_INLINE vec vec_or(vec a, vec b) { return (vec)(a | b); }
ALWAYS_INLINE vec vec_xor(vec a, vec b) { return (vec)(a ^ b); }
ALWAYS_INLINE vec_mask vec_greater(vec a, vec b) { return a > b; }
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) { return a == b; }

/* Arithmetic, because a compiler may turn a conditional into an unpredictable branch. */
ALWAYS_INLINE vec vec_select(vec_mask mask, vec if_true, vec if_false)
{
    return (vec)(if_false ^ ((if_true ^ if_false) & -(vec)mask));
}

ALWAYS_INLINE vec vec_abs(vec v) { return vec_select(v < 0, vec_sub(0, v), v); }
ALWAYS_INLINE vec vec_min(vec a, vec b) { return (vec)(a < b ? a : b); }
ALWAYS_INLINE vec vec_max(vec a, vec b) { return (vec)(a < b ? b : a); }

ALWAYS_INLINE vec_mask mask_none(void) { return false; }
ALWAYS_INLINE vec_mask mask_or(vec_mask a, vec_mask b) { return a | b; }
ALWAYS_INLINE vec_mask mask_and(vec_mask a, vec_mask b) { return a & b; }
ALWAYS_INLINE vec_mask mask_not(vec_mask mask) { return !mask; }
ALWAYS_INLINE bool mask_any(vec_mask mask) { return mask; }
ALWAYS_INLINE size_t mask_count(vec_mask mask) { return mask; }
ALWAYS_INLINE uint64_t mask_bits(vec_mask mask) { return mask; }

ALWAYS_INLINE vec vec_permute(vec v, vec index) { return (void)index, v; }
ALWAYS_INLINE vec vec_reverse(vec v) { return v; }
ALWAYS_INLINE vec vec_shift_in(vec before, vec v) { return (void)v, before; }
ALWAYS_INLINE void vec_zip_lanes(vec *x, vec *y) { (void)x, (void)y; }
ALWAYS_INLINE void vec_zip_blocks(vec *x, vec *y) { (void)x, (void)y; }
ALWAYS_INLINE vec vec_riffle(vec a, vec b, uint64_t bits) { return vec_select(bits & 1, b, a); }

ALWAYS_INLINE void vec_keep(vec v, vec_mask mask, char *to) { (void)mask, vec_store(to, v); }

ALWAYS_INLINE void vec_divide(vec v, vec_mask mask, char *low, char *high_end)
{
    (void)mask;
    vec_store(low, v);
    vec_store(high_end - VECTOR_BYTES, v);
}
