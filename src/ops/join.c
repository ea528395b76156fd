/* Joins, and their sizes. */
#include "ops/lists.h"
#include "ops/sweep.h"

typedef struct join_call {
    riffle_call call;
    const riffle_join_options *options;
    const riffle_operand *left, *right, *by;          /* `by` has left and right in turn */
    const riffle_operand *out, *right_indices, *size; /* null where absent */
    riffle_operand operands[7 + 2 * RIFFLE_MAX_BY];
} join_call;

static riffle_status check_options(const riffle_join_options *options)
{
    const char *flaw = NULL;
    if ((unsigned)options->how > RIFFLE_JOIN_NEAREST)
        flaw = "how is not a riffle_join_kind";
    else if (!riffle_is_asof(options->how) && (options->tolerance || options->by_count))
        flaw = "only an as-of join takes a tolerance or by columns";
    else if (options->by_count && (!options->left_by || !options->right_by))
        flaw = "left_by or right_by is null";
    else if (options->by_count > RIFFLE_MAX_BY)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "join: there are %zu by columns; the most is %d",
                           options->by_count, RIFFLE_MAX_BY);
    return flaw ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "join: %s", flaw) : RIFFLE_OK;
}

static riffle_status open_join(join_call *join, riffle_stream *stream, const riffle_view *left,
                               const riffle_view *right, const riffle_join_options *options)
{
    static const riffle_join_options defaults = {0};
    join->options = options = options ? options : &defaults;
    TRY(check_options(options));
    riffle_call *call = &join->call;
    *call = (riffle_call){.name = "join", .stream = stream, .operands = join->operands};
    join->left = ADD_LIST(call, left, "left", RIFFLE_READ);
    join->right = ADD_LIST(call, right, "right", RIFFLE_READ);
    join->by = call->operands + call->operand_count;
    for (size_t c = 0; c < options->by_count; c++) {
        riffle_add_column(call, &options->left_by[c], "left_by", c, RIFFLE_READ);
        riffle_add_column(call, &options->right_by[c], "right_by", c, RIFFLE_READ);
    }
    join->out = join->right_indices = join->size = NULL;
    return RIFFLE_OK;
}

static riffle_status check_inputs(join_call *join)
{
    riffle_call *call = &join->call;
    TRY(riffle_call_check(call));
    TRY(riffle_check_list(call, join->left, join->left));
    TRY(riffle_check_list(call, join->right, join->left));
    for (const riffle_operand *by = join->by; by < join->by + 2 * join->options->by_count;
         by += 2) {
        const riffle_view *view = by->view;
        if (!riffle_is_integer(view->type) && view->type != RIFFLE_BOOL)
            return riffle_fail(RIFFLE_ERROR_TYPE, "join: %s is %s; it must be of integers",
                               NAME_OF(by), riffle_view_format(view).text);
        TRY(riffle_check_column(call, by, join->left, view->type, view->item_bytes));
        TRY(riffle_check_column(call, by + 1, join->right, view->type, view->item_bytes));
    }
    if (join->left->view->type == RIFFLE_BYTES &&
        (join->options->tolerance || join->options->how == RIFFLE_JOIN_NEAREST))
        return riffle_fail(RIFFLE_ERROR_TYPE,
                           "join: byte strings have no distance, for a tolerance or a nearest key");
    return RIFFLE_OK;
}

/* As in riffle_join_job. */
static riffle_status read_tolerance(const riffle_view *given, riffle_type keys, uint64_t *bits)
{
    *bits = UINT64_MAX;
    if (!given) return RIFFLE_OK;
    bool is_real = given->type == RIFFLE_F32 || given->type == RIFFLE_F64;
    if (!riffle_is_scalar(given) ||
        !(riffle_is_integer(given->type) || (is_real && riffle_is_float(keys))))
        return riffle_fail(RIFFLE_ERROR_TYPE,
                           "join: the tolerance must be a scalar: an integer, or for float keys, "
                           "an f32 or f64");
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {given->offset};
    double real = given->type == RIFFLE_F32   ? number.narrow
                  : given->type == RIFFLE_F64 ? number.wide
                  : riffle_is_signed(given->type)
                      ? (double)riffle_load_signed(&number, riffle_type_bytes(given->type))
                      : (double)number.bits;
    if (!(real >= 0))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "join: the tolerance is negative or NaN");
    if (riffle_is_float(keys)) number.bits = 0;
    if (real > 0 && keys == RIFFLE_F64)
        number.wide = real;
    else if (real > 0 && riffle_is_float(keys))
        number.narrow = (float)real;
    *bits = number.bits;
    return RIFFLE_OK;
}

static riffle_address address_of(const riffle_operand *operand)
{
    return operand ? operand->address : (riffle_address){0};
}

static riffle_status finish(join_call *join)
{
    const riffle_join_options *options = join->options;
    riffle_call *call = &join->call;
    uint64_t tolerance;
    TRY(read_tolerance(options->tolerance, join->left->view->type, &tolerance));
    riffle_status status = riffle_call_pack(call);
    if (status != RIFFLE_OK) return riffle_call_unpack(call, status);
    riffle_by_column by[RIFFLE_MAX_BY];
    for (size_t c = 0; c < options->by_count; c++)
        by[c] = (riffle_by_column){join->by[2 * c].address, join->by[2 * c + 1].address,
                                   options->left_by[c].item_bytes};
    riffle_join_job job = {
        riffle_keyed_by(call->name, join->left->view, options->descending, !options->assume_sorted),
        options->how,
        riffle_list_of(join->left),
        riffle_list_of(join->right),
        {address_of(join->out), address_of(join->size), join->out ? join->out->extent.count : 0,
         join->out ? "left_indices" : NULL, RIFFLE_NO_INPUT},
        address_of(join->right_indices),
        !join->out,
        tolerance,
        options->by_count,
        by,
    };
    return riffle_call_unpack(call, riffle_submit_keyed(call, RIFFLE_OP_JOIN, &job.base,
                                                        job.left.capacity + job.right.capacity,
                                                        options->parameters));
}

riffle_status riffle_join(riffle_stream *stream, riffle_view left, riffle_view right,
                          riffle_view left_indices, riffle_view right_indices,
                          const riffle_join_options *options)
{
    join_call join;
    riffle_call *call = &join.call;
    TRY(open_join(&join, stream, &left, &right, options));
    bool is_asof = riffle_is_asof(join.options->how);
    join.out =
        riffle_add_column(call, &left_indices, "left_indices", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    join.size = riffle_add_own_length(call, &left_indices, is_asof ? left.length : NULL);
    join.right_indices =
        riffle_add_column(call, &right_indices, "right_indices", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(check_inputs(&join));
    if (!is_asof || left.length) TRY(riffle_check_counted(call, join.out));
    if (join.size) TRY(riffle_check_length("join", join.size, join.out));
    const riffle_operand *shape = join.size ? join.out : join.left;
    TRY(riffle_check_column(call, join.out, shape, RIFFLE_I64, sizeof(int64_t)));
    TRY(riffle_check_column(call, join.right_indices, shape, RIFFLE_I64, sizeof(int64_t)));
    return finish(&join);
}

riffle_status riffle_join_size(riffle_stream *stream, riffle_view left, riffle_view right,
                               riffle_view size, const riffle_join_options *options)
{
    join_call join;
    TRY(open_join(&join, stream, &left, &right, options));
    join.size = riffle_call_add(&join.call, &size, "size", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(check_inputs(&join));
    TRY(riffle_check_length("join", join.size, join.left));
    return finish(&join);
}
