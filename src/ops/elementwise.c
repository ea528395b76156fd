/* Every elementwise operation is a few steps between its loads and one store. */
#include "ops/sweep.h"

#include <riffle/elementwise.h>

#include <stdlib.h>

typedef enum domain { ANY_TYPE, NOT_TIMES, NUMBERS_AND_TIMES, NUMBERS, FLOATS } domain;

typedef enum form {
    ARITHMETIC,
    COMPARISON,
    SWAPPED_COMPARISON,
    AGAINST_ZERO,
    CONVERSION,
    CHOICE
} form;

typedef struct function {
    const char *name;
    riffle_step_code code;
    domain takes;
    form is;
} function;

/* A scalar is no operand of the call, but is described like one. */
typedef struct request {
    const function *own;
    size_t count;
    const riffle_operand *inputs[3], *out;
    riffle_operand scalars[3];
} request;

static const char *domain_rule(domain takes, riffle_type type)
{
    bool is_number = riffle_is_integer(type) || riffle_is_float(type);
    switch (takes) {
    case FLOATS: return riffle_is_float(type) ? NULL : "it must be of floats";
    case NUMBERS: return is_number ? NULL : "it must be of integers or floats";
    case NUMBERS_AND_TIMES:
        return is_number || type == RIFFLE_TIME64 ? NULL
                                                  : "it must be of integers, floats or times";
    case NOT_TIMES:
        return is_number || type == RIFFLE_BOOL ? NULL : "it must be of bool or of numbers";
    default: return type != RIFFLE_BYTES ? NULL : "it must be of bool, numbers or times";
    }
}

static bool broadcasts(const riffle_view *view, const riffle_view *space)
{
    bool fits = view->rank <= space->rank;
    for (int k = 1; fits && k <= view->rank; k++)
        fits = view->shape[view->rank - k] == 1 ||
               view->shape[view->rank - k] == space->shape[space->rank - k];
    return fits;
}

static riffle_status check_types(const riffle_sweep_call *sweep, const request *asked)
{
    const function *own = asked->own;
    const riffle_operand *a = asked->inputs[0], *out = asked->out;
    riffle_type type = a->view->type, result = out->view->type;
    const char *rule = domain_rule(own->takes, type);
    if (rule) return riffle_fail_type(sweep, a, rule);
    if (asked->count > 1 && asked->inputs[1]->view->type != type)
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, own->name, a, asked->inputs[1],
                                    "their types must be the same");
    if (own->is == CHOICE && asked->inputs[2]->view->type != RIFFLE_BOOL)
        return riffle_fail_type(sweep, asked->inputs[2], "it must be of bool");
    if (own->is == CONVERSION)
        rule = result == RIFFLE_BYTES ? "bytes are not numbers"
               : type != result && (type == RIFFLE_TIME64     ? result
                                    : result == RIFFLE_TIME64 ? type
                                                              : RIFFLE_I64) != RIFFLE_I64
                   ? "times go only to and from i64"
                   : NULL;
    else if (own->is == ARITHMETIC || own->is == CHOICE)
        rule = result == type ? NULL : "their types must be the same";
    else
        rule = result == RIFFLE_BOOL ? NULL : "out must be of bool";
    return rule ? riffle_fail_mismatch(RIFFLE_ERROR_TYPE, own->name, a, out, rule) : RIFFLE_OK;
}

static void describe(riffle_sweep_call *sweep, const void *description)
{
    const request *asked = description;
    const function *own = asked->own;
    riffle_type result = asked->out->view->type;
    uint16_t values[3] = {0};
    for (size_t i = 0; i < asked->count; i++) {
        const riffle_view *view = asked->inputs[i]->view;
        values[i] = riffle_is_scalar(view) ? riffle_sweep_constant(sweep, view->type, view->offset)
                                           : riffle_sweep_load(sweep, asked->inputs[i], true);
        if (own->is < CONVERSION)
            values[i] = riffle_sweep_cast(sweep, values[i], riffle_working_type(view->type));
    }
    if (own->is == AGAINST_ZERO)
        values[1] = riffle_sweep_constant(sweep, sweep->steps[values[0]].type, 0);
    bool swapped = own->is == SWAPPED_COMPARISON;
    uint16_t value =
        own->is == CONVERSION
            ? values[0]
            : riffle_sweep_apply(sweep, own->code,
                                 own->is == ARITHMETIC ? riffle_working_type(result) : result,
                                 values[swapped], values[!swapped], values[2]);
    riffle_sweep_store(sweep, riffle_sweep_cast(sweep, value, result), asked->out);
}

static riffle_status run(const function *own, riffle_stream *stream, size_t count,
                         const riffle_view *const *inputs, const riffle_view *out,
                         const riffle_elementwise_options *options)
{
    static const char *const names[] = {"a", "b", "mask"};
    riffle_sweep_call sweep;
    request asked;
    asked.own = own;
    asked.count = count;
    riffle_sweep_open(&sweep, own->name, "the arrays", stream, out);
    for (size_t i = 0; i < count; i++) {
        const char *name = count == 1 ? "x" : names[i];
        asked.inputs[i] =
            riffle_is_scalar(inputs[i])
                ? (asked.scalars[i] = (riffle_operand){inputs[i], name, RIFFLE_NO_INPUT},
                   &asked.scalars[i])
                : riffle_sweep_add(&sweep, inputs[i], name, RIFFLE_READ);
    }
    riffle_operand *result = riffle_sweep_add(&sweep, out, "out", RIFFLE_WRITE);
    result->replaces_any = true;
    asked.out = result;
    TRY(riffle_sweep_check(&sweep));
    TRY(check_types(&sweep, &asked));
    for (size_t i = 0; i < count; i++)
        if (!broadcasts(inputs[i], out) ||
            (inputs[i]->length && inputs[i]->shape[0] != out->shape[0]))
            return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, own->name, asked.inputs[i], result,
                                        "each input must broadcast to the shape of out");
    /* The work goes in the order in which the output lies. */
    int order[RIFFLE_MAX_RANK];
    if (!result->extent.dense && riffle_find_axis_order(out, order)) {
        riffle_view views[3], turned = riffle_view_reorder(out, out->rank, order);
        for (size_t i = 0; i < count; i++)
            views[i] =
                inputs[i]->rank ? riffle_view_reorder(inputs[i], out->rank, order) : *inputs[i];
        return run(own, stream, count, (const riffle_view *[]){views, views + 1, views + 2},
                   &turned, options);
    }
    return riffle_sweep_finish(&sweep, RIFFLE_OP_ELEMENTWISE, options ? options->parameters : NULL,
                               describe, &asked);
}

/* Or 0. */
ALWAYS_INLINE size_t count_if_dense(const riffle_view *view, bool by_columns)
{
    size_t count = 1;
    for (int k = 0; k < view->rank; k++) {
        int axis = by_columns ? k : view->rank - 1 - k;
        if (view->shape[axis] > RIFFLE_BRIEF_COUNT || count > RIFFLE_BRIEF_COUNT ||
            (view->shape[axis] > 1 && (size_t)view->strides[axis] != count * view->item_bytes))
            return 0;
        count *= view->shape[axis];
    }
    return count;
}

typedef struct plain_output {
    const riffle_view *view;
    uintptr_t start;
    size_t count;
    bool by_columns;
} plain_output;

/* Its start is null unless the input's elements follow each other as the output's do, and lie
 * apart from those or exactly there. */
ALWAYS_INLINE riffle_line line_of(const riffle_view *view, riffle_type type,
                                  const plain_output *out)
{
    if (riffle_is_scalar(view))
        return (riffle_line){
            view->type == type && riffle_type_bytes(type) ? (const char *)&view->offset : NULL};
    uintptr_t start = riffle_host_start(view, type);
    size_t bytes = view->item_bytes, out_bytes = out->view->item_bytes;
    ptrdiff_t stride = view->rank == 1 ? view->strides[0] : (ptrdiff_t)bytes;
    if (!start || view->length || !riffle_same_shape(view, out->view, 0) ||
        stride != (int32_t)stride || (view->rank > 1 && !count_if_dense(view, out->by_columns)))
        return (riffle_line){0};
    size_t reach = (out->count - 1) * (size_t)labs(stride);
    bool is_in_place = start == out->start && (size_t)stride == bytes && bytes == out_bytes;
    return is_in_place || riffle_lie_apart(stride < 0 ? start - reach : start, reach + bytes,
                                           out->start, out->count * out_bytes)
               ? (riffle_line){(const char *)start, stride}
               : (riffle_line){0};
}

/* The general checks take longer than one step on short arrays. So plain ones go around them; they
 * still give every refusal. */
static bool run_briefly(const function *own, const riffle_view *a, const riffle_view *b,
                        const riffle_view *out)
{
    riffle_type type = a->type, result = own->is == ARITHMETIC   ? type
                                         : own->is == CONVERSION ? out->type
                                                                 : RIFFLE_BOOL;
    if (own->is == AGAINST_ZERO || (unsigned)out->rank > RIFFLE_MAX_RANK || out->length ||
        domain_rule(own->takes, type))
        return false;
    plain_output to = {out, riffle_host_start(out, result), count_if_dense(out, false)};
    if (!to.count) to.count = count_if_dense(out, to.by_columns = true);
    if (!to.start || to.count - 1 >= RIFFLE_BRIEF_COUNT) return false;
    riffle_line first = line_of(own->is == SWAPPED_COMPARISON ? b : a, type, &to),
                second = a == b ? first : line_of(own->is == SWAPPED_COMPARISON ? a : b, type, &to);
    return first.start && second.start &&
           riffle_cpu_apply_brief(own->code, type, first, second, to.count, result,
                                  (char *)to.start);
}

#define UNARY(name, CODE, takes, is)                                                   \
    riffle_status riffle_##name(riffle_stream *stream, riffle_view x, riffle_view out, \
                                const riffle_elementwise_options *options)             \
    {                                                                                  \
        static const function own = {#name, RIFFLE_STEP_##CODE, takes, is};            \
        if (!stream && !options && run_briefly(&own, &x, &x, &out)) return RIFFLE_OK;  \
        return run(&own, stream, 1, (const riffle_view *[]){&x}, &out, options);       \
    }

#define BINARY(name, CODE, takes, is)                                                       \
    riffle_status riffle_##name(riffle_stream *stream, riffle_view a, riffle_view b,        \
                                riffle_view out, const riffle_elementwise_options *options) \
    {                                                                                       \
        static const function own = {#name, RIFFLE_STEP_##CODE, takes, is};                 \
        if (!stream && !options && run_briefly(&own, &a, &b, &out)) return RIFFLE_OK;       \
        return run(&own, stream, 2, (const riffle_view *[]){&a, &b}, &out, options);        \
    }

BINARY(add, ADD, NUMBERS_AND_TIMES, ARITHMETIC)
BINARY(subtract, SUBTRACT, NUMBERS_AND_TIMES, ARITHMETIC)
BINARY(multiply, MULTIPLY, NUMBERS, ARITHMETIC)
BINARY(divide, DIVIDE, NUMBERS, ARITHMETIC)
BINARY(minimum, MINIMUM, ANY_TYPE, ARITHMETIC)
BINARY(maximum, MAXIMUM, ANY_TYPE, ARITHMETIC)
UNARY(negate, NEGATE, NUMBERS_AND_TIMES, ARITHMETIC)
UNARY(abs, ABS, NUMBERS_AND_TIMES, ARITHMETIC)
UNARY(sqrt, SQRT, FLOATS, ARITHMETIC)
UNARY(exp, EXP, FLOATS, ARITHMETIC)
UNARY(log, LOG, FLOATS, ARITHMETIC)
BINARY(equal, EQUAL, ANY_TYPE, COMPARISON)
BINARY(not_equal, NOT_EQUAL, ANY_TYPE, COMPARISON)
BINARY(less, LESS, ANY_TYPE, COMPARISON)
BINARY(less_equal, LESS_EQUAL, ANY_TYPE, COMPARISON)
BINARY(greater, LESS, ANY_TYPE, SWAPPED_COMPARISON)
BINARY(greater_equal, LESS_EQUAL, ANY_TYPE, SWAPPED_COMPARISON)
BINARY(logical_and, AND, NOT_TIMES, COMPARISON)
BINARY(logical_or, OR, NOT_TIMES, COMPARISON)
BINARY(logical_xor, XOR, NOT_TIMES, COMPARISON)
UNARY(logical_not, EQUAL, NOT_TIMES, AGAINST_ZERO)
UNARY(cast, CAST, ANY_TYPE, CONVERSION)

riffle_status riffle_where(riffle_stream *stream, riffle_view mask, riffle_view a, riffle_view b,
                           riffle_view out, const riffle_elementwise_options *options)
{
    static const function own = {"where", RIFFLE_STEP_WHERE, ANY_TYPE, CHOICE};
    return run(&own, stream, 3, (const riffle_view *[]){&a, &b, &mask}, &out, options);
}
