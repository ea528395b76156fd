/* Riffle's calls into the real NVRTC. The simulated driver has it compile every kernel. */
#include "unit.h"

#include "backend/gpu/cuda/nvrtc.h"

UNIT_TEST(compiles_machine_code_or_else_ptx_and_reports_errors)
{
    char version[64];
    if (riffle_nvrtc_load(13000, version, sizeof version) != RIFFLE_OK) {
        print_message("%s\n", riffle_last_error());
        skip();
    }
    const char *source = "extern \"C\" __global__ void one(int *x) { *x = 1; }";
    riffle_binary known = {0}, future = {0}, broken = {0};
    assert_ok(riffle_nvrtc_compile(source, 80, &known));
    assert_memory_equal(known.data, "\177ELF", 4);
    assert_ok(riffle_nvrtc_compile(source, 990, &future));
    assert_non_null(strstr(future.data, ".entry one"));
    assert_fails(riffle_nvrtc_compile("int x = missing;", 90, &broken), RIFFLE_ERROR_DEVICE,
                 "missing");
    assert_fails(riffle_nvrtc_compile(source, 10, &broken), RIFFLE_ERROR_UNAVAILABLE, "sm_10");
    free(known.data);
    free(future.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiles_machine_code_or_else_ptx_and_reports_errors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
