/* Programs that only store. Those that share a launch each take some of its blocks, in order. */

#define OWN_PARAMETERS(n) PARAMETERS_##n
#define BLOCKS_PARAMETER(n) , u64 blocks_##n

#define RUN_PROGRAM(n)                        \
    if (block < blocks_##n) {                 \
        EACH_OF_BLOCK (i, block, COUNT_##n) { \
            EVALUATE_##n(i, true)             \
        }                                     \
    }                                         \
    block -= blocks_##n;

KERNEL elementwise(u64 first_block EACH_PROGRAM(BLOCKS_PARAMETER) EACH_PROGRAM(OWN_PARAMETERS))
{
    /* Once its program has run, this wraps around and stays past all the others. */
    u64 block = first_block + GROUP_ID;
    EACH_PROGRAM(RUN_PROGRAM)
}
