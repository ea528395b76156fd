/* searchsorted, and the index that keeps verified keys under a search tree. */
#include "ops/lists.h"

#include <riffle/copy.h>
#include <riffle/tensor.h>

#include <stdlib.h>

struct riffle_sorted_index {
    riffle_tensor *tensors[2];
    riffle_view keys, tree;
    bool descending;
};

static const riffle_search_options defaults = {0};

static riffle_status check_needles(const riffle_call *call, const riffle_operand *keys,
                                   const riffle_operand *needles, const riffle_operand *out,
                                   const riffle_operand *out_length)
{
    if (!riffle_same_type(keys->view, needles->view))
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, call->name, keys, needles,
                                    "they must have one type");
    if (needles->view->length) TRY(riffle_check_length(call->name, needles + 1, needles));
    if (out_length) TRY(riffle_check_length(call->name, out_length, out));
    return riffle_check_column(call, out, needles, RIFFLE_I64, sizeof(int64_t));
}

static riffle_status search(riffle_stream *stream, const riffle_view *keys_view,
                            const riffle_sorted_index *index, const riffle_view *needles_view,
                            const riffle_view *out_view, const riffle_search_options *options)
{
    riffle_operand operands[7];
    riffle_call call = {.name = "searchsorted", .stream = stream, .operands = operands};
    const riffle_operand *keys = ADD_LIST(&call, keys_view, "keys", RIFFLE_READ),
                         *needles = ADD_LIST(&call, needles_view, "needles", RIFFLE_READ);
    const riffle_operand *out =
        riffle_add_column(&call, out_view, "out", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    const riffle_operand *length = riffle_add_own_length(&call, out_view, needles_view->length);
    const riffle_operand *tree =
        index ? riffle_call_add(&call, &index->tree, "index", RIFFLE_NO_INPUT, RIFFLE_READ) : NULL;
    TRY(riffle_call_check(&call));
    TRY(riffle_check_list(&call, keys, keys));
    TRY(check_needles(&call, keys, needles, out, length));
    riffle_status status = riffle_call_pack(&call);
    if (status != RIFFLE_OK) return riffle_call_unpack(&call, status);
    riffle_search_job job = {
        riffle_keyed_by(call.name, keys_view, index ? index->descending : options->descending,
                        !index && !options->assume_sorted),
        riffle_list_of(keys),
        riffle_list_of(needles),
        {out->address, length ? length->address : (riffle_address){0}, out->extent.count},
        .right = options->right,
    };
    if (tree && tree->extent.count) job.tree = tree->address;
    return riffle_call_unpack(&call, riffle_submit_keyed(&call, RIFFLE_OP_SEARCH, &job.base,
                                                         job.keys.capacity, options->parameters));
}

riffle_status riffle_searchsorted(riffle_stream *stream, riffle_view keys, riffle_view needles,
                                  riffle_view out, const riffle_search_options *options)
{
    return search(stream, &keys, NULL, &needles, &out, options ? options : &defaults);
}

riffle_status riffle_sorted_index_search(riffle_stream *stream, const riffle_sorted_index *index,
                                         riffle_view needles, riffle_view out,
                                         const riffle_search_options *options)
{
    if (!index) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "searchsorted: index is null");
    return search(stream, &index->keys, index, &needles, &out, options ? options : &defaults);
}

/* The copy is what gets verified, since the original may change meanwhile. */
static riffle_status fill(riffle_sorted_index *index, riffle_call *call,
                          const riffle_search_options *options)
{
    const riffle_view *given = call->operands->view;
    size_t tree_bytes = riffle_tree_bytes(given->item_bytes, given->shape[0]);
    TRY(riffle_tensor_create(call->device, *given, &index->tensors[0]));
    TRY(riffle_tensor_create(call->device, riffle_view_1d(RIFFLE_U8, NULL, tree_bytes),
                             &index->tensors[1]));
    index->keys = riffle_tensor_view(index->tensors[0]);
    index->tree = riffle_tensor_view(index->tensors[1]);
    index->descending = options->descending;
    TRY(riffle_copy(call->stream, *given, index->keys));

    call->operand_count = 0;
    const riffle_operand *keys = ADD_LIST(call, &index->keys, "keys", RIFFLE_READ);
    const riffle_operand *tree =
        riffle_call_add(call, &index->tree, "index", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(riffle_call_check(call));
    riffle_search_job job = {riffle_keyed_by(call->name, given, index->descending, true),
                             riffle_list_of(keys), .tree = tree->address, .builds = true};
    TRY(riffle_submit_keyed(call, RIFFLE_OP_SEARCH, &job.base, job.keys.capacity,
                            options->parameters));
    return riffle_stream_synchronize(call->stream);
}

riffle_status riffle_sorted_index_create(riffle_stream *stream, riffle_view keys,
                                         const riffle_search_options *options,
                                         riffle_sorted_index **index)
{
    if (!index) return riffle_fail(RIFFLE_ERROR_ARGUMENT, "sorted_index: index is null");
    *index = NULL;
    riffle_operand operands[2];
    riffle_call call = {.name = "sorted_index", .stream = stream, .operands = operands};
    riffle_call_add(&call, &keys, "keys", RIFFLE_NO_INPUT, RIFFLE_READ);
    TRY(riffle_call_check(&call));
    TRY(riffle_check_list(&call, operands, operands));
    riffle_sorted_index *created = calloc(1, sizeof *created);
    if (!created) return riffle_fail_memory(sizeof *created);
    riffle_status status = fill(created, &call, options ? options : &defaults);
    if (status == RIFFLE_OK)
        *index = created;
    else
        riffle_sorted_index_destroy(created);
    return status;
}

void riffle_sorted_index_destroy(riffle_sorted_index *index)
{
    if (!index) return;
    riffle_tensor_destroy(index->tensors[0]);
    riffle_tensor_destroy(index->tensors[1]);
    free(index);
}
