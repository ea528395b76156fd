#include "unit.h"

#include "backend/backend.h"

static const riffle_fields gpu_parameters = {
    2, {{"block_size", 1, 1024}, {"items_per_thread", 1, 64}}};

static riffle_status look_up(const char *text, const char *model, const char *architecture,
                             size_t key_bytes, riffle_choice *choice)
{
    static riffle_table table;
    riffle_table_free(&table);
    TRY(riffle_table_parse("t", text, strlen(text), &table));
    riffle_target target;
    riffle_target_init(&target, model, architecture, NULL);
    return riffle_lookup_in(
        &table, 1,
        &(riffle_query){&target, &riffle_signatures[RIFFLE_OP_MERGE], &gpu_parameters, {key_bytes}},
        choice);
}

UNIT_TEST(lookup_goes_from_device_to_generic)
{
    const char *text = "riffle-tuning 1\n"
                       "gpu merge : block_size=4 items_per_thread=9 : default\n"
                       "nvidia merge : block_size=3 : default\n"
                       "sm_80,sm_90 merge key_bytes=2..4 : block_size=2 : default\n"
                       "nvidia-h100-pcie merge key_bytes=4 : block_size=1 : measured cost=1.25\n"
                       "gpu top_k k=..10 : heap=1 : default\n";
    const struct {
        const char *model, *architecture;
        size_t key_bytes;
    } queries[] = {{"NVIDIA H100 (PCIe)", "sm_90", 4},
                   {"NVIDIA H100 (PCIe)", "sm_90", 2},
                   {"", "sm_9", 4},
                   {"Mali", "", 4}};
    for (size_t level = 0; level < COUNT_OF(queries); level++) {
        riffle_choice choice = {0};
        assert_ok(look_up(text, queries[level].model, queries[level].architecture,
                          queries[level].key_bytes, &choice));
        assert_int_equal(choice.level, level);
        assert_int_equal(choice.values[0], level + 1);
        assert_int_equal(choice.values[1], 9);
        assert_true(choice.row && choice.row->line == 5 - level &&
                    choice.row->measured == (level == 0) && choice.row->cost == (level ? 0 : 1.25));
    }
}

UNIT_TEST(a_table_reads_the_same_however_an_editor_saved_it)
{
    const char *const texts[] = {
        "\xEF\xBB\xBFriffle-tuning 1\r\n\r\ngpu merge : block_size=4 items_per_thread=9 : "
        "default\r\n",
        "# title\rRiffle-Tuning\t1\r\tGPU\tMerge:Block_Size=4,items_per_thread=9:DEFAULT # note",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        riffle_choice choice = {0};
        assert_ok(look_up(texts[i], "", "", 4, &choice));
        assert_true(choice.values[0] == 4 && choice.values[1] == 9 && choice.row->line == 3);
    }
}

UNIT_TEST(a_damaged_table_is_refused_with_its_line)
{
#define ROW(text) "riffle-tuning 1\n\n" text
    const char *const cases[][2] = {
        {"", "t:1: the table is empty"},
        {"gpu merge : block_size=1 : default", "t:1: a table must start with"},
        {"riffle-tuning 2", "t:1: format 2 needs a newer Riffle"},
        {ROW("gpu merge : block_size=1"), "t:3: expected"},
        {ROW("gpu : block_size=1 : default"), "t:3: expected"},
        {ROW("gpu merge : block_size=1 : defau"), "t:3: a row must end in"},
        {ROW("gpu merge : : default"), "t:3: the row has no parameters"},
        {ROW("gpu merge : block_size=-1 : default"), "t:3: 'block_size=-1' is not name=number"},
        {ROW("gpu merge : block_size=1..2 : default"), "t:3: 'block_size=1..2' is not"},
        {ROW("gpu merge : block_size=99999999999999999999 : default"), "t:3: 'block_size=9"},
        {ROW("gpu merge key_bytes=8..4 : block_size=1 : default"), "t:3: 'key_bytes=8..4' is not"},
        {ROW("gpu merge : block_size=1 block_size=2 : default"), "t:3: block_size is given twice"},
        {ROW("gpu merge : block_size=1 : measured cost=1,5"), "t:3: 'cost=1,5' is not"},
        {ROW("gpu merge : block_size=1 : measured cost=nan"), "t:3: 'cost=nan' is not"},
        {ROW("gpu merge : block_size=1 : measured cost=1 cost=2"), "t:3: 'cost=2' is not"},
        {ROW("gpu merge : block_size=1 : measured noise=-1"), "t:3: 'noise=-1' is not"},
        {ROW("gpu merge : blocks=1 : measured release=" RIFFLE_VERSION), "t:3: there is no param"},
        {ROW("gpu merge : a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 : default"),
         "t:3: more than 8 fields"},
        {ROW("gpu merge k=1 : block_size=1 : default"), "t:3: merge has no dimension k"},
        {ROW("gpu merge : blocks=1 : default"), "t:3: there is no parameter blocks"},
        {ROW("gpu merge : block_size=2000 : default"),
         "t:3: block_size is 2000; it must be from 1 to 1024"},
    };
    riffle_choice choice;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(look_up(cases[i][0], "", "", 4, &choice), RIFFLE_ERROR_SETTING, cases[i][1]);
}

UNIT_TEST(rows_of_another_release_that_no_longer_fit_are_passed_over)
{
    const char *text = "riffle-tuning 1\n"
                       "gpu merge : block_size=1 retired=1 : measured release=0.0.1\n"
                       "gpu merge retired=1 : block_size=2 : measured release=0.0.1\n"
                       "gpu merge : items_per_thread=3 block_size=9999 : measured release=0.0.1\n"
                       "gpu merge : block_size=4 : measured release=0.0.1 noise=0.25 cost=2\n"
                       "gpu merge : block_size=5 items_per_thread=9 : default\n";
    riffle_choice choice = {0};
    assert_ok(look_up(text, "", "", 4, &choice));
    assert_true(choice.values[0] == 4 && choice.values[1] == 9);
    assert_true(choice.row && choice.row->line == 5 && choice.row->noise == 0.25);
}

UNIT_TEST(amd_rows_follow_the_published_rule)
{
    static const char *const architectures[] = {"gfx803", "gfx900", "gfx90a", "gfx1030", "gfx9999"};
    static riffle_target targets[COUNT_OF(architectures)];
    for (size_t a = 0; a < COUNT_OF(architectures); a++) {
        riffle_target_init(&targets[a], "", architectures[a], NULL);
        for (size_t key = 1; key <= 48; key++) {
            for (size_t value = 0; value <= 48; value++) {
                size_t expected = max_size(1, 10 / divide_up(max_size(key, value), 4));
                if (value == 0 && key <= 8) expected = key <= 2 ? 11 : key <= 4 ? 10 : 7;
                riffle_query query = {&targets[a],
                                      &riffle_signatures[RIFFLE_OP_MERGE],
                                      &riffle_gpu_backend.kernels[RIFFLE_OP_MERGE]->parameters,
                                      {key, value, 20}};
                riffle_choice choice;
                assert_ok(riffle_lookup(&query, &choice));
                assert_int_equal(choice.values[0], 256);
                assert_int_equal(choice.values[1], expected);
                assert_string_equal(targets[a].names[choice.level],
                                    a == 4 ? "gfx900" : architectures[a]);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookup_goes_from_device_to_generic),
        cmocka_unit_test(a_table_reads_the_same_however_an_editor_saved_it),
        cmocka_unit_test(a_damaged_table_is_refused_with_its_line),
        cmocka_unit_test(rows_of_another_release_that_no_longer_fit_are_passed_over),
        cmocka_unit_test(amd_rows_follow_the_published_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
