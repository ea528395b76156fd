/* Inputs for which the CPU has a way of its own. */
#include "numbers.h"

static void require_cpu(void)
{
    if (!on_cpu) skip_test("devices treat these inputs like any other");
}

TEST(one_divisor_gives_what_an_array_of_it_does)
{
    require_cpu();
    enum { COUNT = 320 };
    for (riffle_type type = RIFFLE_U8; type <= RIFFLE_I64; type++) {
        size_t bytes = riffle_type_bytes(type);
        for (uint64_t turn = 0; turn < 2 * (256 + 24 * bytes); turn++) {
            uint64_t round = turn / 2, negated = turn % 2;
            uint64_t divisor =
                round < 256 ? round : ((uint64_t)1 << (round - 256) / 3) + round % 3 - 1;
            if (bytes > 1 && round > 128 && round < 256)
                divisor = random_bits() >> random_below(64);
            if (negated) divisor = 0 - divisor;
            describe_case("%s by the bits %llx", riffle_type_name(type),
                          (unsigned long long)divisor);
            char *a = host_bytes(COUNT * bytes), *b = host_bytes(COUNT * bytes);
            for (uint64_t i = 0; i < COUNT; i++) {
                uint64_t top = UINT64_MAX >> (64 - 8 * bytes + i % 2),
                         near = i < 8 ? top : random_bits() & top,
                         x = bytes == 1
                                 ? i
                                 : near - (i >= 4) * (near % (divisor + !divisor)) + i / 2 % 3 - 1;
                if (bytes > 1 && i % 8 == 7) x = 0 - x;
                memcpy(a + i * bytes, &x, bytes);
                memcpy(b + i * bytes, &divisor, bytes);
            }
            riffle_view x = riffle_view_1d(type, a, COUNT), all = riffle_view_1d(type, b, COUNT),
                        out = ROOM_FOR(type, COUNT);
            CHECK_OK(riffle_divide(NULL, x, riffle_view_scalar(type, &divisor), out, NULL));
            CHECK_OK(riffle_divide(NULL, x, all, all, NULL));
            CHECK(holds(out, b));
            release_arrays();
        }
    }
}

TEST(evenly_spaced_elements_are_read_within_their_line)
{
    require_cpu();
    for (riffle_type type = RIFFLE_U8; type <= RIFFLE_U64; type += 2) {
        ptrdiff_t bytes = (ptrdiff_t)riffle_type_bytes(type);
        for (ptrdiff_t stride = -70; stride <= 70; stride++) {
            size_t count = 1 + random_below(300),
                   span = (count - 1) * (size_t)labs(stride) + (size_t)bytes;
            describe_case("%s[%zu] by %td", riffle_type_name(type), count, stride);
            char *source = random_bytes(span), *expected = host_bytes(count * (size_t)bytes);
            ptrdiff_t first = stride < 0 ? (ptrdiff_t)span - bytes : 0;
            for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
                memcpy(expected + i * bytes, source + first + i * stride, (size_t)bytes);
            riffle_view x = to_device(riffle_view_1d(RIFFLE_U8, source, span)),
                        copied = ROOM_FOR(type, count), computed = ROOM_FOR(type, count);
            x.type = type, x.item_bytes = (size_t)bytes, x.offset += (size_t)first;
            x.shape[0] = count, x.strides[0] = stride;
            CHECK_OK(riffle_copy(stream, x, copied));
            CHECK_OK(riffle_abs(stream, x, computed, NULL));
            CHECK(holds(copied, expected) && holds(computed, expected));
            release_arrays();
        }
    }
}

TEST(sums_of_the_extreme_integers_are_exact_at_any_alignment)
{
    require_cpu();
    for (riffle_type type = RIFFLE_U8; type <= RIFFLE_I64; type++) {
        size_t bytes = riffle_type_bytes(type);
        for (size_t shift = 0; shift < 130; shift++) {
            size_t count = shift % 3 ? 1024 + random_below(200) : 1 + random_below(200);
            uint64_t term = low_bits(shift < 65 ? highest_of(type) : lowest_of(type)), total = 0;
            char *x = (char *)host_bytes(shift + count * bytes) + shift;
            for (size_t i = 0; i < count; i++)
                memcpy(x + i * bytes, &term, bytes);
            CHECK_OK(riffle_sum(NULL, riffle_view_1d(type, x, count),
                                riffle_view_1d(riffle_sum_type(type), &total, 1), NULL));
            CHECK(total == term * count);
            release_arrays();
        }
    }
}

TEST(the_first_boolean_that_differs_is_found_wherever_it_is)
{
    require_cpu();
    for (size_t round = 0; round < 10 + effort / 2; round++) {
        size_t count = 20000 + random_length(round % 8 ? 100000 : 3000000),
               place = round % 5 ? random_below(count) >> random_below(12) : count;
        bool wanted = round % 2, *x = memset(host_bytes(count), !wanted, count), best = false;
        for (size_t i = place; i < count; i += 1 + random_below(5000))
            x[i] = wanted;
        describe_case("%d at %zu of %zu", wanted, place, count);
        int64_t index = -1;
        riffle_reduce_options options = {.parameters = random_parameters()};
        CHECK_OK((wanted ? riffle_argmax : riffle_argmin)(NULL, RIFFLE_VIEW(x, count),
                                                          RIFFLE_VIEW(&index, 1), &options));
        CHECK_OK((wanted ? riffle_max : riffle_min)(NULL, RIFFLE_VIEW(x, count),
                                                    RIFFLE_VIEW(&best, 1), &options));
        CHECK((size_t)index == place % count && best == x[index]);
        release_arrays();
    }
}

enum { SUMMED_STEPS = 8, SUMMED_INPUTS = 4 };

static riffle_view sum_of_steps(riffle_graph *graph, const size_t (*steps)[3],
                                const riffle_view *inputs)
{
    static riffle_binary_function *const functions[] = {riffle_add, riffle_subtract,
                                                        riffle_multiply, riffle_maximum};
    riffle_view values[SUMMED_INPUTS + SUMMED_STEPS], total = ROOM_FOR(inputs->type, 1),
                                                      *next = values + SUMMED_INPUTS;
    memcpy(values, inputs, SUMMED_INPUTS * sizeof *inputs);
    for (size_t s = 0; s < SUMMED_STEPS; s++, next++) {
        *next = graph ? temporary(graph, *inputs) : device_array(*inputs);
        CHECK_OK(
            functions[steps[s][0]](stream, values[steps[s][1]], values[steps[s][2]], *next, NULL));
    }
    CHECK_OK(riffle_sum(stream, next[-1], total, NULL));
    if (graph) CHECK_OK(riffle_graph_build(graph, NULL));
    if (graph) CHECK_OK(riffle_graph_run(stream, graph));
    return total;
}

TEST(a_sum_within_registers_has_the_bits_of_its_steps)
{
    require_cpu();
    for (size_t round = 0; round < 10 + 3 * effort; round++) {
        riffle_type type = round % 2 ? RIFFLE_F32 : RIFFLE_F64;
        size_t count = round % 50 ? 1000 + random_below(4000) : 150000, steps[SUMMED_STEPS][3];
        riffle_view inputs[SUMMED_INPUTS];
        for (size_t k = 0; k < SUMMED_INPUTS; k++) {
            size_t length = k < 2 ? count : 1;
            double *x = host_bytes(length * sizeof *x);
            for (size_t i = 0; i < length; i++)
                x[i] = (double)(int64_t)random_bits() * 0x1p-62;
            inputs[k] = ROOM_FOR(type, length);
            CHECK_OK(riffle_cast(stream,
                                 round % 7 || k
                                     ? RIFFLE_VIEW(x, length)
                                     : riffle_view_1d(type, mixed_numbers(type, length), length),
                                 inputs[k], NULL));
        }
        for (size_t s = 0; s < SUMMED_STEPS; s++) {
            bool scales = s == 0 || random_below(3) == 0;
            size_t sides[] = {scales ? random_below(2) : SUMMED_INPUTS + s - 1,
                              scales ? 2 + random_below(2)
                                     : SUMMED_INPUTS + s - 1 - random_below(4)},
                   first = random_below(2);
            memcpy(steps[s], (size_t[]){random_below(10) / 3, sides[first], sides[!first]},
                   sizeof steps[s]);
        }
        describe_case("round %zu, %zu of %s", round, count, riffle_type_name(type));
        riffle_view plain = sum_of_steps(NULL, steps, inputs);
        CHECK(holds(sum_of_steps(new_graph(), steps, inputs), to_host(plain)));
        release_arrays();
    }
}

TEST(a_short_selection_is_made_at_once_within_its_room)
{
    require_cpu();
    uint16_t x[] = {1, 2, 3, 4}, out[] = {0, 0, 0, 9};
    bool mask[] = {true, false, true, true};
    int64_t kept = 0;
    riffle_view length = RIFFLE_VIEW(&kept, 1),
                outs[] = {RIFFLE_VIEW(out, 2), RIFFLE_VIEW(x + 1, 3), RIFFLE_VIEW(out, 3)};
    outs[0].length = outs[1].length = outs[2].length = &length;
    CHECK_FAILS(riffle_select(NULL, RIFFLE_VIEW(x, 4), RIFFLE_VIEW(mask, 4), outs[0], NULL),
                RIFFLE_ERROR_ARGUMENT, "has room for");
    CHECK(out[2] == 0);
    CHECK_FAILS(riffle_select(NULL, RIFFLE_VIEW(x, 4), RIFFLE_VIEW(mask, 4), outs[1], NULL),
                RIFFLE_ERROR_ARGUMENT, "overlaps x");
    CHECK_OK(riffle_select(NULL, RIFFLE_VIEW(x, 4), RIFFLE_VIEW(mask, 4), outs[2], NULL));
    CHECK(kept == 3 && memcmp(out, (uint16_t[]){1, 3, 4, 9}, sizeof out) == 0);
}

TEST(short_host_arrays_are_cast_at_once_to_the_same_bits_as_on_a_stream)
{
    require_cpu();
    for (riffle_type from = RIFFLE_BOOL; from < RIFFLE_BYTES; from++) {
        for (riffle_type to = RIFFLE_BOOL; to < RIFFLE_BYTES; to++) {
            size_t count = 1 + random_below(500);
            describe_case("%s[%zu] to %s", riffle_type_name(from), count, riffle_type_name(to));
            riffle_view x = riffle_view_1d(
                            from, random_keys(from, random_below(DISTRIBUTION_COUNT), count),
                            count),
                        queued = ROOM_FOR(to, count),
                        now = riffle_view_1d(to, host_bytes(count * queued.item_bytes), count);
            riffle_status status = finished(riffle_cast(stream, x, queued, NULL));
            CHECK(riffle_cast(NULL, x, now, NULL) == status);
            CHECK(status != RIFFLE_OK || holds(queued, now.data));
            release_arrays();
        }
    }
}
