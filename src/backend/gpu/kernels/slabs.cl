/* Top-k of a program's results, a slab of columns at a time. */

#ifdef EPILOGUE

KERNEL fill_slab(u64 count EPILOGUE_PARAMETERS)
{
    EACH_OF_BLOCK (i, GROUP_ID, count)
        EPILOGUE(i / slab_width, slab_first + i % slab_width, 0);
}

#else

/* Winners lie by slab and then by row, and finalists by row and then by slab. */
#define PARAMETERS                                                                                \
    BUFFER(winners), BUFFER(finalists), BUFFER(winner_indices), BUFFER(indices), u64 rows, u64 k, \
        u64 slabs, u64 width
#define WINNER(row, finalist) (((finalist) / k * rows + (row)) * k + (finalist) % k)

KERNEL line_up_winners(PARAMETERS)
{
    EACH_OF_BLOCK (i, GROUP_ID, rows * slabs * k) {
        u64 winner = WINNER(i / (slabs * k), i % (slabs * k));
        POINTER(word, finalists)[i] = POINTER(word, winners)[winner];
    }
}

/* From places among the finalists to columns. */
KERNEL trace_winners(PARAMETERS)
{
    EACH_OF_BLOCK (i, GROUP_ID, rows * k) {
        u64 finalist = POINTER(u64, indices)[i];
        POINTER(u64, indices)
        [i] = finalist / k * width + POINTER(u64, winner_indices)[WINNER(i / k, finalist)];
    }
}

#endif
