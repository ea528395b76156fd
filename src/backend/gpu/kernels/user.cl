/* Runs a caller's statements for each index. */

KERNEL user(u64 count PARAMETERS)
{
    EACH_OF_BLOCK (i, GROUP_ID, count)
        user_statements(i ARGUMENTS);
}
