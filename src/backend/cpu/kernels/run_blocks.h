/* The interpreter of in_registers.h, for blocks of VECTORS. Included once for each size, since a
 * function that takes the addresses of its labels cannot be inlined. Every instruction ends in a
 * jump of its own, which is predicted better than one that all share. */

static void RUN_BLOCKS(const riffle_instruction *first, size_t offset, size_t end)
{
    static const void *const handlers[] = {ALL_HANDLERS};
    lane_vector values[VECTORS] = {0};
    const riffle_instruction *next = first;
    goto *handlers[next->code];

    EACH_WITH_OPERAND(HANDLE_WITH_OPERAND)
    EACH_WITH_BOTH(HANDLE_WITH_BOTH)
    EACH_WITH_NOTHING(HANDLE_WITH_NOTHING)
do_SUM:
    sum_block((loose_vector *)next->array, values, VECTORS);
    goto *handlers[(++next)->code];
do_SETTLE_AND_STORE:
    EACH_VECTOR values[k] = apply(RIFFLE_DO_SETTLE, values[k], values[k]);
do_STORE:
    store_block(OPERAND, values, VECTORS);
    goto *handlers[(++next)->code];
do_PREFETCH:
    for (size_t line = 0; line < min_size(VECTORS * WIDTH, RIFFLE_PREFETCH_BYTES);
         line += CACHE_LINE)
        prefetch((uintptr_t)OPERAND + next->number + line);
    goto *handlers[(++next)->code];
do_END:
    offset += VECTORS * WIDTH;
    next = first;
    if (offset < end) goto *handlers[next->code];
}

#undef RUN_BLOCKS
#undef VECTORS
