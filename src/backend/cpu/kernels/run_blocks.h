/* The interpreter of in_registers.h, for blocks of VECTORS. Included once for each size, since a
 * function that takes the addresses of its labels cannot be inlined. Every instruction ends in a
 * jump of its own, which is predicted better than one that all share. */

static void RUN_BLOCKS(const riffle_instruction *first, size_t offset, size_t end)
{
    static const void *const handlers[] = {ALL_HANDLERS};
    lane_vector values[VECTORS] = {0}, banks[RIFFLE_MOST_BANKS][VECTORS] = {0};
    reals waiting[SUM_LEVELS][SUM_VECTORS] = {0};
    (void)banks;
    const riffle_instruction *next = first;
    goto *handlers[next->code];

    EACH_WITH_OPERAND(HANDLE_WITH_OPERAND)
    EACH_WITH_BOTH(HANDLE_WITH_BOTH)
    EACH_WITH_NOTHING(HANDLE_WITH_NOTHING)
    EACH_BANK(HANDLE_FILLING, )
do_SETTLE_AND_STORE:
    EACH_VECTOR values[k] = apply(RIFFLE_DO_SETTLE, values[k], values[k]);
do_STORE:
    store_block(OPERAND, values, VECTORS);
    GO_ON
do_PREFETCH:
    FETCH_AHEAD
    GO_ON
do_SUM_AND_END:
    sum_block(next->array, offset, values, VECTORS, waiting);
do_END:
    offset += VECTORS * WIDTH;
    next = first;
    if (offset < end) goto *handlers[next->code];
}

#undef RUN_BLOCKS
#undef VECTORS
