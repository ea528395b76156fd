/* Programs that share a launch each take some of its blocks, in order. See chain.cl. */

#define STORE_PARAMETERS(n) , u64 blocks_##n
#define FOLD_PARAMETERS(n) STORE_PARAMETERS(n) EACH_OF_LEVEL(BUFFER, NUMBER_PARAMETER, _##n)
#define OWN_PARAMETERS(n) PARAMETERS_##n

/* Once its program has run, `block` wraps around and stays past all the others. */
#define RUN_STORE(n)                                                                        \
    if (block < blocks_##n) store_##n(block EACH_OF_##n(BUFFER_ARGUMENT, NUMBER_ARGUMENT)); \
    block -= blocks_##n;
#define RUN_FOLD(n)                                                                   \
    fold_##n(room, block,                                                             \
             block < blocks_##n EACH_OF_LEVEL(BUFFER_ARGUMENT, NUMBER_ARGUMENT, _##n) \
                         EACH_OF_##n(BUFFER_ARGUMENT, NUMBER_ARGUMENT));              \
    block -= blocks_##n;

KERNEL run_chains(u64 first_block EACH_PROGRAM(STORE_PARAMETERS, FOLD_PARAMETERS)
                      EACH_PROGRAM(OWN_PARAMETERS, OWN_PARAMETERS))
{
#ifdef EACH_OF_LEVEL
    LOCAL_ARRAY u64 room[2 * FOLD_LANES];
#endif
    u64 block = first_block + GROUP_ID;
    EACH_PROGRAM(RUN_STORE, RUN_FOLD)
}
