/* The user's order of records, for merge and sort. */
#ifndef RIFFLE_COMPARISON_H
#define RIFFLE_COMPARISON_H

/* Both forms give a negative number if `a` comes first, 0 on a tie, and else a positive one. A call
 * needs only the form for its device. Records are as aligned as the caller's arrays. A comparison
 * that is not a consistent order gives an unspecified result, within the buffers. */
typedef struct riffle_comparison {
    /* For the CPU. Several threads may call it at once, until the work is done. */
    int (*function)(const void *a, const void *b, void *context);
    void *context;
    /* For other devices: text that is both OpenCL C 1.2 and CUDA, and defines
     *     FUNCTION int compare(GLOBAL const void *a, GLOBAL const void *b)
     * It may use the types u8, i8, u16, i16, u32, i32, u64 and i64. */
    const char *source;
} riffle_comparison;

#endif
