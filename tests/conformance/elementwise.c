/* Elementwise operations against arithmetic in long doubles. */
#include "numbers.h"

typedef enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MINIMUM,
    MAXIMUM,
    NEGATE,
    ABS,
    SQRT,
    EXP,
    LOG,
    WHERE,
    EQUAL,
    NOT_EQUAL,
    LESS,
    LESS_EQUAL,
    GREATER,
    GREATER_EQUAL,
    AND,
    OR,
    XOR,
    NOT,
    OPERATION_COUNT
} operation;

static bool takes(operation op, riffle_type type)
{
    if (op >= SQRT && op <= LOG) return is_float(type);
    if (op == MULTIPLY || op == DIVIDE) return is_float(type) || is_integer(type);
    if (op <= SUBTRACT || op == NEGATE || op == ABS) return type != RIFFLE_BOOL;
    return op < AND || type != RIFFLE_TIME64;
}

static riffle_status call_on(riffle_stream *on, operation op, riffle_view a, riffle_view b,
                             riffle_view mask, riffle_view out)
{
    static riffle_binary_function *const binary[OPERATION_COUNT] = {
        riffle_add,         riffle_subtract,   riffle_multiply,        riffle_divide,
        riffle_minimum,     riffle_maximum,    [EQUAL] = riffle_equal, riffle_not_equal,
        riffle_less,        riffle_less_equal, riffle_greater,         riffle_greater_equal,
        riffle_logical_and, riffle_logical_or, riffle_logical_xor};
    static riffle_unary_function *const unary[OPERATION_COUNT] = {
        [NEGATE] = riffle_negate,  riffle_abs, riffle_sqrt, riffle_exp, riffle_log,
        [NOT] = riffle_logical_not};
    return op == WHERE  ? riffle_where(on, mask, a, b, out, NULL)
           : binary[op] ? binary[op](on, a, b, out, NULL)
                        : unary[op](on, a, out, NULL);
}

static number float_result(operation op, riffle_type type, double a, double b)
{
    switch (op) {
    case ADD: return rounded_to(type, a + b);
    case SUBTRACT: return rounded_to(type, a - b);
    case MULTIPLY: return rounded_to(type, a * b);
    case DIVIDE: return rounded_to(type, a / b);
    case NEGATE: return -a;
    case ABS: return fabs(a);
    case SQRT: return rounded_to(type, sqrt(a));
    case EXP: return expl(a);
    default: return logl(a);
    }
}

static number integer_result(operation op, riffle_type type, number a, number b)
{
    if (isnan(a) || (isnan(b) && op < NEGATE)) return NAN;
    switch (op) {
    case ADD: return wrapped_to(type, low_bits(a) + low_bits(b));
    case SUBTRACT: return wrapped_to(type, low_bits(a) - low_bits(b));
    case MULTIPLY: return wrapped_to(type, low_bits(a) * low_bits(b));
    case DIVIDE: {
        if (b == 0) return 0;
        uint64_t quotient = low_bits(fabsl(a)) / low_bits(fabsl(b));
        return wrapped_to(type, (a < 0) == (b < 0) ? quotient : -quotient - (fmodl(a, b) != 0));
    }
    default: return wrapped_to(type, low_bits(op == NEGATE ? -a : fabsl(a)));
    }
}

static number expected(operation op, riffle_type type, number a, number b, bool mask)
{
    const bool truths[] = {a == b,           a != b,           a<b, a <= b, a> b,    a >= b,
                           a != 0 && b != 0, a != 0 || b != 0, (a != 0) != (b != 0), a == 0};
    if (op >= EQUAL) return truths[op - EQUAL];
    if (op == WHERE) return mask ? a : b;
    if (op == MINIMUM || op == MAXIMUM)
        return isnan(a) || isnan(b)                                   ? NAN
               : (a < b || (a == b && signbit(a))) == (op == MINIMUM) ? a
                                                                      : b;
    return is_float(type) ? float_result(op, type, (double)a, (double)b)
                          : integer_result(op, type, a, b);
}

static void check_results(operation op, riffle_type type, const void *a, const void *b,
                          const bool *mask, riffle_view out)
{
    const void *results = to_host(out);
    for (size_t i = 0; i < out.shape[0]; i++) {
        number x = number_at(type, a, i), y = number_at(type, b, i),
               got = number_at(out.type, results, i);
        number wanted = expected(op, type, x, y, mask[i]);
        bool right = same_number(op == EXP || op == LOG ? rounded_to(type, wanted) : wanted, got) ||
                     ((op == EXP || op == LOG) && fabsl(got - wanted) <= 2 * ulp_of(type, wanted));
        if (!right)
            describe_case("operation %d of %s %La and %La gave %La, not %La", op,
                          riffle_type_name(type), x, y, got, wanted);
        CHECK(right);
    }
}

TEST(elementwise_operations_follow_the_rules_for_every_type)
{
    for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++) {
        if (!is_sampled(type, 14) && type != RIFFLE_F32) continue;
        size_t count = 100 + 20 * effort + random_below(64);
        void *a = mixed_numbers(type, count), *b = mixed_numbers(type, count);
        bool *mask = random_keys(RIFFLE_BOOL, ANY_BITS, count);
        riffle_view first = to_device(riffle_view_1d(type, a, count)),
                    second = to_device(riffle_view_1d(type, b, count)),
                    chooser = to_device(RIFFLE_VIEW(mask, count)), outs[OPERATION_COUNT];
        for (operation op = 0; op < OPERATION_COUNT; op++)
            outs[op] = ROOM_FOR(op >= EQUAL ? RIFFLE_BOOL : type, count);
        begin_batch();
        for (operation op = 0; op < OPERATION_COUNT; op++)
            CHECK(call_on(stream, op, first, second, chooser, outs[op]) ==
                  (takes(op, type) ? RIFFLE_OK : RIFFLE_ERROR_TYPE));
        end_batch();
        for (operation op = 0; op < OPERATION_COUNT; op++)
            if (takes(op, type)) check_results(op, type, a, b, mask, outs[op]);
        release_arrays();
    }
}

enum { CHAIN_STEPS = 10, CHAIN_ARRAYS = 3 + CHAIN_STEPS };

/* Some of `values` are temporaries if there is a graph. */
static void run_chain(riffle_graph *graph, const size_t (*steps)[4], riffle_view *values,
                      riffle_view mask)
{
    for (size_t s = 0; s < CHAIN_STEPS; s++) {
        bool is_kept = steps[s][3] == 0 || s + 1 == CHAIN_STEPS;
        values[3 + s] = graph && !is_kept ? temporary(graph, values[0]) : device_array(values[0]);
        CHECK_OK(call_on(stream, (operation)steps[s][0], values[steps[s][1]], values[steps[s][2]],
                         mask, values[3 + s]));
    }
    if (!graph) return;
    CHECK_OK(riffle_graph_build(graph, NULL));
    CHECK_OK(riffle_graph_run(stream, graph));
}

TEST(a_fused_chain_has_the_bits_of_its_steps_even_in_nans)
{
    for (size_t round = 0; round < (on_cpu ? 10 * effort : effort / 100); round++) {
        riffle_type type = on_cpu && round % 2 ? next_ordering().type
                                               : PICK(((riffle_type[]){RIFFLE_F32, RIFFLE_F64}));
        size_t count = 1 + random_length(3000), steps[CHAIN_STEPS][4];
        for (size_t s = 0; s < CHAIN_STEPS; s++) {
            operation op;
            while (!takes(op = (operation)random_below(WHERE + 1), type))
                continue;
            size_t sides[] = {2 + s, random_below(3 + s)}, first = random_below(2);
            memcpy(steps[s], (size_t[]){op, sides[first], sides[!first], random_below(8)},
                   sizeof steps[s]);
        }
        riffle_view mask = to_device(
            riffle_view_1d(RIFFLE_BOOL, random_keys(RIFFLE_BOOL, ANY_BITS, count), count));
        riffle_view plain[CHAIN_ARRAYS] =
            {to_device(riffle_view_1d(type, mixed_numbers(type, count), count)),
             riffle_view_scalar(type, mixed_numbers(type, 1)),
             to_device(
                 riffle_view_1d(type, mixed_numbers(type, count), random_below(4) ? count : 1))},
                    fused[CHAIN_ARRAYS];
        memcpy(fused, plain, sizeof plain);
        run_chain(NULL, steps, plain, mask);
        run_chain(new_graph(), steps, fused, mask);
        describe_case("round %zu, %zu of %s", round, count, riffle_type_name(type));
        for (size_t s = 0; s < CHAIN_STEPS; s++)
            if (steps[s][3] == 0 || s + 1 == CHAIN_STEPS)
                CHECK(holds(fused[3 + s], to_host(plain[3 + s])));
        release_arrays();
    }
}

static number converted(riffle_type from, riffle_type to, number x)
{
    if (to == RIFFLE_BOOL) return x != 0;
    if (to == RIFFLE_BF16 && !is_float(from)) x = rounded_to(RIFFLE_F32, x);
    if (is_float(to)) return rounded_to(to, x);
    if (!is_float(from)) return wrapped_to(to, isnan(x) ? (uint64_t)1 << 63 : low_bits(x));
    return isnan(x)
               ? 0
               : wrapped_to(to, low_bits(fminl(fmaxl(truncl(x), lowest_of(to)), highest_of(to))));
}

static bool casts(riffle_type from, riffle_type to)
{
    return (from == RIFFLE_TIME64) == (to == RIFFLE_TIME64) || from == RIFFLE_I64 ||
           to == RIFFLE_I64;
}

TEST(casts_round_wrap_and_saturate)
{
    for (riffle_type from = RIFFLE_BOOL; from < RIFFLE_BYTES; from++) {
        if (!is_sampled(from, 14) && from != RIFFLE_F64) continue;
        size_t count = 100 + 20 * effort + random_below(64);
        void *x = mixed_numbers(from, count);
        /* Just past halfway between two f16, where rounding twice goes wrong, and each limit. */
        const double hard[] = {0x1.0020000001p0, 0x1.0100000001p0,
                               0x1p31,           0x1p32,
                               0x1p63,           0x1p64,
                               -0x1p63,          255.9,
                               -128.9,           -0.9,
                               65519.99,         65520,
                               0x1p-25};
        if (from == RIFFLE_F64) memcpy(x, hard, sizeof hard);
        riffle_view input = to_device(riffle_view_1d(from, x, count)), outs[RIFFLE_BYTES];
        for (riffle_type to = RIFFLE_BOOL; to < RIFFLE_BYTES; to++)
            outs[to] = ROOM_FOR(to, count);
        begin_batch();
        for (riffle_type to = RIFFLE_BOOL; to < RIFFLE_BYTES; to++)
            CHECK(riffle_cast(stream, input, outs[to], NULL) ==
                  (casts(from, to) ? RIFFLE_OK : RIFFLE_ERROR_TYPE));
        end_batch();
        for (riffle_type to = RIFFLE_BOOL; to < RIFFLE_BYTES; to++) {
            const void *results = to_host(outs[to]);
            describe_case("%s to %s", riffle_type_name(from), riffle_type_name(to));
            for (size_t i = 0; casts(from, to) && i < count; i++)
                CHECK(same_number(number_at(to, results, i),
                                  converted(from, to, number_at(from, x, i))));
        }
        release_arrays();
    }
}

TEST(arithmetic_gives_one_nan_everywhere)
{
    riffle_view x = ON_DEVICE(uint32_t, 0xFFC00001, 0x7F800001, 0x7F800000),
                out = ROOM_FOR(RIFFLE_F32, 3);
    x.type = RIFFLE_F32;
    CHECK_OK(riffle_subtract(stream, x, x, out, NULL));
    CHECK_HOLDS(out, uint32_t, 0x7FC00000, 0x7FC00000, 0x7FC00000);
}

/* A view of `shape` with gaps, reversals and repeats, and the elements that it shows. */
static riffle_view random_layout(int rank, const size_t *shape, int32_t *shown)
{
    size_t lengths[RIFFLE_MAX_RANK],
        count = element_count(riffle_view_nd(RIFFLE_I32, NULL, rank, shape)), span = 1;
    ptrdiff_t steps[RIFFLE_MAX_RANK], first = 0;
    int dropped = (int)random_below((size_t)rank + 1) * (random_below(4) == 0);
    for (int axis = rank; axis-- > 0; span *= lengths[axis] * (size_t)labs(steps[axis]) / span) {
        lengths[axis] = axis < dropped || random_below(4) == 0 ? 1 : shape[axis];
        steps[axis] = (ptrdiff_t)span * PICK(((ptrdiff_t[]){1, 1, 1, 2, -1}));
        first += steps[axis] < 0 ? -steps[axis] * (ptrdiff_t)(lengths[axis] - 1) : 0;
    }
    const int32_t *data = random_bytes(span * sizeof *data);
    riffle_view view = to_device(RIFFLE_VIEW(data, span));
    view.offset += (size_t)first * sizeof *data;
    view.rank = rank - dropped;
    for (int axis = dropped; axis < rank; axis++) {
        view.shape[axis - dropped] = lengths[axis];
        view.strides[axis - dropped] = steps[axis] * (ptrdiff_t)sizeof *data;
    }
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t at = first;
        for (size_t rest = i, axis = (size_t)rank; axis-- > 0; rest /= shape[axis])
            at += steps[axis] * (ptrdiff_t)(rest % shape[axis] % lengths[axis]);
        shown[i] = data[at];
    }
    return view;
}

TEST(inputs_broadcast_through_any_strides)
{
    for (size_t round = 0; round < (on_cpu ? 3 * effort : 1 + effort / 25); round++) {
        int rank = 1 + (int)random_below(4);
        size_t shape[RIFFLE_MAX_RANK], count = 1;
        for (int axis = 0; axis < rank; count *= shape[axis++])
            shape[axis] =
                1 + random_length(count < 40 && random_below(2) ? 30 * effort / count : 6);
        int32_t *a = host_bytes(4 * count), *b = host_bytes(4 * count);
        riffle_view out = device_array(riffle_view_nd(RIFFLE_I32, NULL, rank, shape));
        const char *parameters = on_cpu && random_below(3) == 0 ? "stream_percent=0"
                                 : on_cpu                       ? random_parameters()
                                                                : NULL;
        CHECK_OK(riffle_minimum(stream, random_layout(rank, shape, a),
                                random_layout(rank, shape, b), out,
                                &(riffle_elementwise_options){parameters}));
        for (size_t i = 0; i < count; i++)
            a[i] = a[i] < b[i] ? a[i] : b[i];
        CHECK(holds(out, a));
        release_arrays();
    }
}

TEST(short_host_arrays_give_at_once_the_same_bits_as_on_a_stream)
{
    if (!on_cpu) skip_test("only the CPU takes a null stream");
    for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++) {
        for (operation op = ADD; op < OPERATION_COUNT; op++) {
            if (op == WHERE) continue;
            size_t count = 1 + random_length(200 * effort);
            describe_case("operation %d on %s[%zu]", op, riffle_type_name(type), count);
            riffle_view a = riffle_view_1d(
                            type, random_keys(type, random_below(DISTRIBUTION_COUNT), count),
                            count),
                        b = riffle_view_1d(
                            type, random_keys(type, random_below(DISTRIBUTION_COUNT), count),
                            count),
                        queued = ROOM_FOR(op >= EQUAL ? RIFFLE_BOOL : type, count);
            riffle_view now =
                queued.type == type && random_below(2)
                    ? a
                    : riffle_view_1d(queued.type, host_bytes(count * queued.item_bytes), count);
            riffle_status status =
                finished(call_on(stream, op, to_device(a), to_device(b), a, queued));
            CHECK((status == RIFFLE_OK) == takes(op, type));
            CHECK(call_on(NULL, op, a, b, a, now) == status);
            CHECK(status != RIFFLE_OK || holds(queued, now.data));
            release_arrays();
        }
    }
    float x[5] = {0};
    CHECK_FAILS(
        riffle_add(NULL, RIFFLE_VIEW(x + 2, 2), RIFFLE_VIEW(x, 2), RIFFLE_VIEW(x + 3, 2), NULL),
        RIFFLE_ERROR_ARGUMENT, "overlaps a");
    CHECK_FAILS(riffle_less(NULL, RIFFLE_VIEW(x + 2, 2), RIFFLE_VIEW(x, 2),
                            riffle_view_1d(RIFFLE_BOOL, x, 2), NULL),
                RIFFLE_ERROR_ARGUMENT, "overlaps b");
}

/* A scalar, or a line that may go backwards, skip elements or stand still. */
static riffle_view random_line(riffle_type type, size_t count)
{
    char *numbers = mixed_numbers(type, 3 * count);
    ptrdiff_t step = (ptrdiff_t)random_below(7) - 3;
    if (random_below(4) == 0) return riffle_view_scalar(type, numbers);
    riffle_view line = riffle_view_1d(type, numbers, count);
    line.offset = step < 0 ? (3 * count - 1) * line.item_bytes : 0;
    line.strides[0] *= step;
    return line;
}

TEST(scalars_and_short_strided_arrays_give_at_once_the_same_bits_as_on_a_stream)
{
    if (!on_cpu) skip_test("only the CPU takes a null stream");
    for (size_t round = 0; round < 20 * effort; round++) {
        riffle_type type = (riffle_type)(RIFFLE_BOOL + random_below(RIFFLE_BYTES - RIFFLE_BOOL));
        operation op = (operation)random_below(OPERATION_COUNT);
        size_t count = 1 + random_length(1500);
        if (op == WHERE || !takes(op, type)) continue;
        describe_case("operation %d on %s[%zu]", op, riffle_type_name(type), count);
        riffle_view a = random_line(type, count), b = random_line(type, count),
                    queued = ROOM_FOR(op >= EQUAL ? RIFFLE_BOOL : type, count),
                    now = riffle_view_1d(queued.type, host_bytes(count * queued.item_bytes), count);
        CHECK_OK(call_on(NULL, op, a, b, a, now));
        CHECK_OK(call_on(stream, op, a, b, a, queued));
        CHECK(holds(queued, now.data));
        release_arrays();
    }
    float x[4] = {0};
    riffle_view backwards = RIFFLE_VIEW(x + 2, 2);
    backwards.strides[0] = -4;
    CHECK_FAILS(riffle_negate(NULL, backwards, RIFFLE_VIEW(x, 2), NULL), RIFFLE_ERROR_ARGUMENT,
                "overlaps x");
}

TEST(an_output_may_be_an_input_and_a_scalar_is_copied)
{
    EACH_THRESHOLD (count) {
        uint32_t *x = random_bytes(4 * count);
        riffle_view view = to_device(RIFFLE_VIEW(x, count));
        CHECK_OK(riffle_subtract(stream, RIFFLE_SCALAR(uint32_t, count), view, view, NULL));
        CHECK_OK(riffle_multiply(stream, view, view, view, NULL));
        for (size_t i = 0; i < count; i++)
            x[i] = ((uint32_t)count - x[i]) * ((uint32_t)count - x[i]);
        CHECK(holds(view, x));
        release_arrays();
    }
}

TEST(elementwise_errors_show_both_sides)
{
    riffle_view floats = ROOM_FOR(RIFFLE_F32, 4), integers = ROOM_FOR(RIFFLE_I32, 4),
                out = ROOM_FOR(RIFFLE_F32, 4);
    CHECK_FAILS(riffle_add(stream, floats, integers, out, NULL), RIFFLE_ERROR_TYPE,
                "add: a is f32[4] but b is i32[4]");
    CHECK_FAILS(riffle_add(stream, floats, RIFFLE_SCALAR(double, 1), out, NULL), RIFFLE_ERROR_TYPE,
                "b is f64[]");
    CHECK_FAILS(riffle_less(stream, floats, floats, out, NULL), RIFFLE_ERROR_TYPE,
                "out must be of bool");
    CHECK_FAILS(riffle_where(stream, integers, floats, floats, out, NULL), RIFFLE_ERROR_TYPE,
                "mask is i32[4]");
    CHECK_FAILS(riffle_exp(stream, riffle_view_slice(floats, 0, 3), out, NULL),
                RIFFLE_ERROR_ARGUMENT, "x is f32[3] but out is f32[4]");
    CHECK_FAILS(
        riffle_abs(stream, riffle_view_slice(out, 0, 3), riffle_view_slice(out, 1, 4), NULL),
        RIFFLE_ERROR_ARGUMENT, "out overlaps x");
    CHECK_FAILS(riffle_abs(stream, riffle_view_slice(out, 0, 1), out, NULL), RIFFLE_ERROR_ARGUMENT,
                "out overlaps x");
    CHECK_OK(riffle_abs(stream, ROOM_FOR(RIFFLE_F32, 0), ROOM_FOR(RIFFLE_F32, 0), NULL));
}
