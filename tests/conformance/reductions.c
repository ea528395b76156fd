/* Reductions and scans against plain loops in long doubles. */
#include "numbers.h"

typedef struct problem {
    riffle_type type;
    riffle_fold fold;
    size_t outer, length, inner;
    const void *x;
    riffle_view input;
    riffle_reduce_options options;
} problem;

/* Floats whose sums stay finite, so that the order cannot change their kind. */
static void *summable(riffle_type type, size_t count)
{
    size_t bytes = riffle_type_bytes(type);
    unsigned char *x = random_bytes(count * bytes);
    for (size_t i = 0; i < count; i++)
        x[i * bytes + bytes - 1] =
            (x[i * bytes + bytes - 1] & 0x80) | (type == RIFFLE_F16 ? 0x1F : 0x3F);
    return x;
}

static problem random_problem(riffle_type type, riffle_fold fold)
{
    size_t limit = (on_cpu ? 1500 : 400) * effort + 2000, shape[3];
    size_t first = random_below(3);
    for (size_t k = 0; k < 3; k++) {
        size_t length = shape[(first + k) % 3] =
            k && random_below(2) ? 1 : 1 + random_length(limit);
        limit /= length;
    }
    if (on_cpu && random_below(4) == 0)
        shape[0] = 1 + random_below(40), shape[1] = 1 + random_below(300), shape[2] = 1;
    if (on_cpu && random_below(6) == 0)
        shape[0] = 1 + random_below(400), shape[1] = 1 + random_below(18),
        shape[2] = 1 + random_below(9);
    size_t count = shape[0] * shape[1] * shape[2];
    problem own = {type,     fold,     shape[0],
                   shape[1], shape[2], .options = {true, 1, .parameters = random_parameters()}};
    own.x = fold == RIFFLE_SUM && is_float(type)
                ? summable(type, count)
                : random_keys(type, random_below(DISTRIBUTION_COUNT), count);
    own.input = to_device(riffle_view_nd(type, own.x, 3, shape));
    describe_case("fold %d of %s[%zu, %zu, %zu]", fold, riffle_type_name(type), shape[0], shape[1],
                  shape[2]);
    return own;
}

typedef struct running {
    number value, magnitudes;
    size_t index;
} running;

static running start_of(const problem *own)
{
    return (running){own->fold == RIFFLE_SUM   ? 0
                     : own->fold == RIFFLE_MIN ? highest_of(own->type)
                                               : lowest_of(own->type)};
}

static void take_in(const problem *own, running *so_far, number x, size_t index)
{
    bool lowers = own->fold == RIFFLE_MIN;
    if (own->fold == RIFFLE_SUM) {
        so_far->magnitudes += fabsl(x);
        so_far->value = is_float(own->type) ? so_far->value + x
                                            : wrapped_to(riffle_sum_type(own->type),
                                                         low_bits(so_far->value) + low_bits(x));
    } else if (!isnan(so_far->value) &&
               (isnan(x) || (lowers ? x < so_far->value : x > so_far->value))) {
        *so_far = (running){x, .index = index};
    } else if (x == so_far->value && !signbit(x) != lowers) {
        so_far->value = x;
    }
}

static void check_result(const problem *own, running wanted, number got)
{
    if (own->fold != RIFFLE_SUM || !is_float(own->type)) {
        CHECK(same_number(got, wanted.value));
        return;
    }
    riffle_type working = own->type == RIFFLE_F64 ? RIFFLE_F64 : RIFFLE_F32;
    CHECK(fabsl(got - wanted.value) <=
          8 * ulp_of(working, wanted.magnitudes) + ulp_of(own->type, wanted.value));
}

static riffle_type result_type(const problem *own)
{
    return own->fold == RIFFLE_SUM ? riffle_sum_type(own->type) : own->type;
}

static void check_reduction(const problem *own, bool indices)
{
    static riffle_reduction *const reductions[][2] = {
        {riffle_sum}, {riffle_min, riffle_argmin}, {riffle_max, riffle_argmax}};
    riffle_view out = device_array(riffle_view_nd(indices ? RIFFLE_I64 : result_type(own), NULL, 2,
                                                  (size_t[]){own->outer, own->inner}));
    CHECK_OK(reductions[own->fold][indices](stream, own->input, out, &own->options));
    const void *results = to_host(out);
    for (size_t line = 0; line < own->outer * own->inner; line++) {
        running wanted = start_of(own);
        for (size_t k = 0; k < own->length; k++)
            take_in(
                own, &wanted,
                number_at(own->type, own->x,
                          (line / own->inner * own->length + k) * own->inner + line % own->inner),
                k);
        if (indices)
            CHECK(number_at(RIFFLE_I64, results, line) == wanted.index);
        else
            check_result(own, wanted, number_at(out.type, results, line));
    }
}

static void check_scan(problem *own, bool exclusive)
{
    riffle_view out = device_array(riffle_view_nd(result_type(own), NULL, 3, own->input.shape));
    if (out.type == own->type && random_below(3) == 0) out = own->input;
    own->options.exclusive = exclusive;
    if (on_cpu && random_below(4) == 0)
        own->options.parameters = "stream_percent=0 thread_bytes=4096";
    CHECK_OK(riffle_scan(stream, own->fold, own->input, out, &own->options));
    const void *results = to_host(out);
    for (size_t line = 0; line < own->outer * own->inner; line++) {
        running wanted = start_of(own);
        for (size_t k = 0; k < own->length; k++) {
            size_t i = (line / own->inner * own->length + k) * own->inner + line % own->inner;
            running before = wanted;
            take_in(own, &wanted, number_at(own->type, own->x, i), k);
            check_result(own, exclusive ? before : wanted, number_at(out.type, results, i));
        }
    }
}

static void try_folds(bool scans)
{
    for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++) {
        if (!is_sampled(type, 4)) continue;
        riffle_fold first = (riffle_fold)random_below(3);
        bool variant = random_below(2);
        /* A device keeps to one kernel for each type. */
        for (size_t round = 0; round < 3 + effort / (on_cpu ? 5 : 12); round++) {
            riffle_fold fold = on_cpu ? (riffle_fold)(round % 3) : first;
            if (fold == RIFFLE_SUM && type == RIFFLE_TIME64) fold = RIFFLE_MAX;
            problem own = random_problem(type, fold);
            if (on_cpu) variant = random_below(2);
            if (scans)
                check_scan(&own, variant);
            else
                check_reduction(&own, variant && fold != RIFFLE_SUM);
            release_arrays();
        }
    }
}

TEST(reductions_agree_with_plain_loops) { try_folds(false); }
TEST(scans_agree_with_plain_loops) { try_folds(true); }

TEST(short_host_arrays_reduce_at_once_to_the_same_bits_as_on_a_stream)
{
    static riffle_reduction *const reductions[] = {riffle_sum, riffle_min, riffle_max,
                                                   riffle_argmin, riffle_argmax};
    static const size_t lengths[] = {1, 15, 1000, 1024, 1025, 2048, 16384, 16385};
    if (!on_cpu) skip_test("only the CPU takes a null stream");
    for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++) {
        for (size_t round = 0; round < 5 * LENGTH_OF(lengths) + effort; round++) {
            size_t kind = round % 5, count = round / 5 < LENGTH_OF(lengths)
                                                 ? lengths[round / 5]
                                                 : 1 + random_length(20000);
            riffle_type result = kind == 0 ? riffle_sum_type(type) : kind > 2 ? RIFFLE_I64 : type;
            if (!result) continue;
            describe_case("reduction %zu of %s[%zu]", kind, riffle_type_name(type), count);
            riffle_view x =
                riffle_view_1d(type,
                               kind == 0 && is_float(type)
                                   ? summable(type, count)
                                   : random_keys(type, random_below(DISTRIBUTION_COUNT), count),
                               count);
            riffle_view queued = ROOM_FOR(result, 1),
                        now = riffle_view_1d(result, host_bytes(queued.item_bytes), 1);
            CHECK_OK(reductions[kind](stream, to_device(x), queued, NULL));
            CHECK_OK(reductions[kind](NULL, x, now, NULL));
            CHECK(holds(queued, now.data));
            release_arrays();
        }
    }
    int64_t numbers[] = {1, 2};
    CHECK_FAILS(riffle_sum(NULL, RIFFLE_VIEW(numbers, 2), RIFFLE_VIEW(numbers + 1, 1), NULL),
                RIFFLE_ERROR_ARGUMENT, "overlaps");
}

TEST(reductions_take_the_first_nan_and_the_first_of_the_zeros)
{
    riffle_view index = ROOM_FOR(RIFFLE_I64, 1), value = ROOM_FOR(RIFFLE_F32, 1);
    riffle_view zeros = ON_DEVICE(float, 1, 0.0F, -0.0F),
                nans = ON_DEVICE(float, -INFINITY, -NAN, NAN);
    CHECK_OK(riffle_argmin(stream, zeros, index, NULL));
    CHECK_HOLDS(index, int64_t, 1);
    CHECK_OK(riffle_argmin(stream, nans, index, NULL));
    CHECK_HOLDS(index, int64_t, 1);
    CHECK_OK(riffle_min(stream, zeros, value, NULL));
    CHECK_HOLDS(value, float, -0.0F);
    CHECK_OK(riffle_min(stream, nans, value, NULL));
    CHECK_HOLDS(value, uint32_t, 0x7FC00000);
}

TEST(float_sums_are_accurate_and_repeat_at_any_thread_count)
{
    /* At full effort, past the second level of each back end's tree. */
    size_t rows = 3 * (effort * effort * 110 + 2000), count = 3 * rows;
    float *x = host_bytes(count * sizeof *x);
    number exact = 0;
    for (size_t i = 0; i < count; i++)
        exact += x[i] = 0.1F + (float)random_below(4);
    riffle_view flat = to_device(RIFFLE_VIEW(x, count));
    const void *first[4];
    for (int threads = 1; threads <= (on_cpu ? 5 : 2); threads++) {
        CHECK_OK(riffle_set_threads(threads));
        const char *parameters = threads == 1 ? NULL : on_cpu ? "thread_bytes=64" : "block_size=32";
        riffle_view outs[] = {ROOM_FOR(RIFFLE_F32, 1), ROOM_FOR(RIFFLE_F32, count),
                              ROOM_FOR(RIFFLE_F32, 3), ROOM_FOR(RIFFLE_F32, 3)};
        CHECK_OK(
            riffle_sum(stream, flat, outs[0], &(riffle_reduce_options){.parameters = parameters}));
        CHECK_OK(riffle_cumsum(stream, flat, outs[1],
                               &(riffle_reduce_options){.parameters = parameters}));
        CHECK_OK(riffle_sum(stream, shaped(flat, rows, 3), outs[2],
                            &(riffle_reduce_options){true, 0, .parameters = parameters}));
        CHECK_OK(riffle_sum(stream, shaped(flat, 3, rows), outs[3],
                            &(riffle_reduce_options){true, 1, .parameters = parameters}));
        for (size_t k = 0; k < LENGTH_OF(outs); k++) {
            if (threads == 1) first[k] = to_host(outs[k]);
            CHECK(holds(outs[k], first[k]));
        }
    }
    const float *columns = first[2];
    const number totals[] = {*(const float *)first[0], ((const float *)first[1])[count - 1],
                             (number)columns[0] + columns[1] + columns[2]};
    for (size_t k = 0; k < LENGTH_OF(totals); k++)
        CHECK(fabsl(totals[k] - exact) <= 4 * ulp_of(RIFFLE_F32, exact));
}

TEST(only_a_sum_may_be_of_nothing)
{
    riffle_view empty = shaped(ROOM_FOR(RIFFLE_F32, 0), 0, 3), out = ON_DEVICE(float, 1, 1, 1);
    riffle_reduce_options down = {true, 0};
    CHECK_OK(riffle_sum(stream, empty, out, &down));
    CHECK_HOLDS(out, float, 0, 0, 0);
    CHECK_OK(riffle_cumsum(stream, empty, ROOM_FOR(RIFFLE_F32, 0), NULL));
    CHECK_FAILS(riffle_max(stream, empty, out, &down), RIFFLE_ERROR_ARGUMENT,
                "max: x has no elements");
    CHECK_FAILS(riffle_sum(stream, empty, out, &(riffle_reduce_options){true, 2}),
                RIFFLE_ERROR_ARGUMENT, "no axis 2");
    CHECK_FAILS(riffle_sum(stream, ROOM_FOR(RIFFLE_I8, 3), ROOM_FOR(RIFFLE_I8, 1), NULL),
                RIFFLE_ERROR_TYPE, "x is i8[3], so out must be i64[], but it is i8[1]");
}
