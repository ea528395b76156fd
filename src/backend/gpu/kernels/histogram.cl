/* Each block counts the first bins in local memory, and any others where they belong. */

#define LOCAL_BINS 4096

#define PARAMETERS                                                                          \
    BUFFER(counts), BUFFER(faults), u64 bins, u64 narrow_product, u64 narrow_edge, u64 low, \
        u64 high, u64 step, u64 scale PARAMETERS_0

/* OpenCL 1.2 has atomics only of 32 bits, so whoever wraps the low word carries. */
FUNCTION void add_count(GLOBAL u32 *words, u32 amount)
{
    if (ATOMIC_ADD(words, amount) > ~amount) ATOMIC_ADD(words + 1, 1u);
}

KERNEL clear_counts(PARAMETERS)
{
    EACH_OF_BLOCK (bin, GROUP_ID, bins)
        POINTER(u64, counts)[bin] = 0;
}

KERNEL count(PARAMETERS)
{
    LOCAL_ARRAY u32 table[LOCAL_BINS];
    const int local_bins = (int)MIN(bins, LOCAL_BINS);
    for (int bin = THREAD_ID; bin < local_bins; bin += BLOCK_SIZE)
        table[bin] = 0;
    BARRIER();
    EACH_OF_BLOCK (i, GROUP_ID, COUNT_0) {
        EVALUATE_0(i, true)
#if EQUAL_BINS
        u64 bin = bin_of(FIRST, BITS_DOUBLE(low), BITS_DOUBLE(high), BITS_DOUBLE(step),
                         BITS_DOUBLE(scale), narrow_product, narrow_edge, (f64)bins);
#else
        u64 bin = (u64)FIRST;
        if (bin >= bins) report_index(POINTER(u32, faults), i);
#endif
        if (bin < (u64)local_bins && BLOCK_SIZE == 1)
            table[bin]++;
        else if (bin < (u64)local_bins)
            ATOMIC_ADD(table + bin, 1u);
        else if (bin < bins)
            add_count(POINTER(u32, counts) + 2 * bin, 1);
    }
    BARRIER();
    for (int bin = THREAD_ID; bin < local_bins; bin += BLOCK_SIZE)
        if (table[bin]) add_count(POINTER(u32, counts) + 2 * bin, table[bin]);
}
