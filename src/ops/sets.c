/* The set operations differ only in which keys they keep. */
#include "ops/lists.h"

typedef struct sets_request {
    const char *name;
    unsigned keeps;
    const riffle_view *a, *b; /* without `b`, `a` is an array of lists */
    size_t list_count;
    const riffle_view *out;
    const riffle_set_options *options;
} sets_request;

/* Operands are in this order: out, the lists, and any indices. */
enum { OPERANDS_PER_LIST = 3, OUTPUT_OPERANDS = 2 };

static const riffle_operand *next_list(const riffle_operand *list)
{
    return list + 1 + (list->view->length != NULL);
}

static riffle_status check_sets(riffle_call *call, const sets_request *request)
{
    const riffle_view *indices = request->options->indices;
    const riffle_operand *out = ADD_LIST(call, request->out, "out", RIFFLE_WRITE);
    if (request->b) {
        ADD_LIST(call, request->a, "a", RIFFLE_READ);
        ADD_LIST(call, request->b, "b", RIFFLE_READ);
    }
    for (size_t l = 0; !request->b && l < request->list_count; l++)
        riffle_add_list(call, &request->a[l], "lists", "the length of lists", l, RIFFLE_READ);
    for (size_t l = 0; indices && l < request->list_count; l++)
        riffle_add_column(call, &indices[l], "indices", l, RIFFLE_WRITE);
    TRY(riffle_call_check(call));
    const riffle_operand *first = next_list(out), *next = first;
    for (size_t l = 0; l < request->list_count; l++, next = next_list(next))
        TRY(riffle_check_list(call, next, first));
    TRY(riffle_check_list(call, out, first));
    for (size_t l = 0; indices && l < request->list_count; l++)
        TRY(riffle_check_column(call, next + l, out, RIFFLE_I64, sizeof(int64_t)));
    return riffle_check_counted(call, out);
}

static riffle_status combine_using(riffle_stream *stream, const sets_request *request,
                                   riffle_operand *operands, riffle_list *lists,
                                   riffle_address *indices)
{
    const riffle_set_options *options = request->options;
    riffle_call call = {.name = request->name, .stream = stream, .operands = operands};
    TRY(check_sets(&call, request));
    riffle_status status = riffle_call_pack(&call);
    if (status != RIFFLE_OK) return riffle_call_unpack(&call, status);
    const riffle_operand *next = next_list(operands);
    size_t total = 0;
    for (size_t l = 0; l < request->list_count; l++, next = next_list(next)) {
        lists[l] = riffle_list_of(next);
        total += lists[l].capacity;
    }
    for (size_t l = 0; options->indices && l < request->list_count; l++)
        indices[l] = next[l].address;
    riffle_sets_job job = {
        riffle_keyed_by(call.name, request->a, options->descending, !options->assume_sorted),
        request->keeps,
        request->list_count,
        lists,
        options->indices ? indices : NULL,
        riffle_list_of(operands),
    };
    return riffle_call_unpack(
        &call, riffle_submit_keyed(&call, RIFFLE_OP_SETS, &job.base, total, options->parameters));
}

static riffle_status combine(riffle_stream *stream, sets_request request)
{
    enum { ON_STACK = 8 };
    static const riffle_set_options defaults = {0};
    if (!request.options) request.options = &defaults;
    if (request.options->indices && request.keeps != RIFFLE_IN_BOTH)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: only an intersection gives indices",
                           request.name);
    size_t count = request.list_count;
    if (!stream && count == 2 && !request.options->indices && !request.options->parameters &&
        riffle_combine_briefly(request.keeps, request.a, request.b ? request.b : request.a + 1,
                               request.out, request.options->descending))
        return RIFFLE_OK;
    if (count <= ON_STACK) {
        riffle_operand operands[OUTPUT_OPERANDS + ON_STACK * OPERANDS_PER_LIST];
        riffle_list lists[ON_STACK];
        riffle_address indices[ON_STACK];
        return combine_using(stream, &request, operands, lists, indices);
    }
    size_t bytes = count * (sizeof(riffle_list) + sizeof(riffle_address)) +
                   (OUTPUT_OPERANDS + count * OPERANDS_PER_LIST) * sizeof(riffle_operand);
    riffle_list *lists = riffle_cached_malloc(bytes);
    if (!lists) return RIFFLE_ERROR_MEMORY;
    riffle_address *indices = (riffle_address *)(lists + count);
    riffle_status status =
        combine_using(stream, &request, (riffle_operand *)(indices + count), lists, indices);
    riffle_cached_free(lists, bytes);
    return status;
}

riffle_status riffle_intersect(riffle_stream *stream, riffle_view a, riffle_view b, riffle_view out,
                               const riffle_set_options *options)
{
    return combine(stream, (sets_request){"intersect", RIFFLE_IN_BOTH, &a, &b, 2, &out, options});
}

riffle_status riffle_intersect_many(riffle_stream *stream, const riffle_view *lists,
                                    size_t list_count, riffle_view out,
                                    const riffle_set_options *options)
{
    if (!lists || list_count < 1 || list_count > RIFFLE_MAX_LISTS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "intersect: there are %zu lists; there must be from 1 to %zu",
                           lists ? list_count : 0, RIFFLE_MAX_LISTS);
    return combine(stream, (sets_request){"intersect", RIFFLE_IN_BOTH, lists, NULL, list_count,
                                          &out, options});
}

riffle_status riffle_union(riffle_stream *stream, riffle_view a, riffle_view b, riffle_view out,
                           const riffle_set_options *options)
{
    return combine(stream, (sets_request){"union", RIFFLE_ONLY_A | RIFFLE_ONLY_B | RIFFLE_IN_BOTH,
                                          &a, &b, 2, &out, options});
}

riffle_status riffle_difference(riffle_stream *stream, riffle_view a, riffle_view b,
                                riffle_view out, const riffle_set_options *options)
{
    return combine(stream, (sets_request){"difference", RIFFLE_ONLY_A, &a, &b, 2, &out, options});
}

riffle_status riffle_symmetric_difference(riffle_stream *stream, riffle_view a, riffle_view b,
                                          riffle_view out, const riffle_set_options *options)
{
    return combine(stream, (sets_request){"symmetric_difference", RIFFLE_ONLY_A | RIFFLE_ONLY_B, &a,
                                          &b, 2, &out, options});
}
