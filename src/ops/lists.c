#include "ops/lists.h"

#include "backend/program.h"

riffle_operand *riffle_add_column(riffle_call *call, const riffle_view *view, const char *name,
                                  size_t position, riffle_access access)
{
    riffle_operand *column = riffle_call_add(call, view, name, position, access);
    column->takes_length = true;
    return column;
}

riffle_operand *riffle_add_list(riffle_call *call, const riffle_view *view, const char *name,
                                const char *length_name, size_t position, riffle_access access)
{
    riffle_operand *list = riffle_add_column(call, view, name, position, access);
    if (view->length) riffle_call_add(call, view->length, length_name, position, access);
    return list;
}

riffle_operand *riffle_add_own_length(riffle_call *call, const riffle_view *output,
                                      const riffle_view *given)
{
    const riffle_view *own = output->length;
    if (!own || (given && own->storage == given->storage &&
                 (uintptr_t)own->data + own->offset == (uintptr_t)given->data + given->offset))
        return NULL;
    return riffle_call_add(call, own, "the length of the output", RIFFLE_NO_INPUT, RIFFLE_WRITE);
}

riffle_status riffle_check_list(const riffle_call *call, const riffle_operand *list,
                                const riffle_operand *like)
{
    if (!riffle_same_type(list->view, like->view))
        return riffle_fail_mismatch(RIFFLE_ERROR_TYPE, call->name, like, list,
                                    "keys must have one type");
    if (list->view->rank != 1)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s is %s; it must have one dimension",
                           call->name, NAME_OF(list), riffle_view_format(list->view).text);
    return list->view->length ? riffle_check_length(call->name, list + 1, list) : RIFFLE_OK;
}

riffle_status riffle_check_counted(const riffle_call *call, const riffle_operand *output)
{
    if (output->view->length) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                       "%s: %s needs a length, to receive the number of results", call->name,
                       output->name);
}

riffle_status riffle_check_column(const riffle_call *call, const riffle_operand *column,
                                  const riffle_operand *list, riffle_type type, size_t item_bytes)
{
    bool typed = column->view->type == type && column->view->item_bytes == item_bytes;
    if (typed && riffle_same_shape(column->view, list->view, 0)) return RIFFLE_OK;
    riffle_view expected = *list->view;
    expected.type = type;
    expected.item_bytes = item_bytes;
    return riffle_fail(typed ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE,
                       "%s: %s is %s but must be %s", call->name, NAME_OF(column),
                       riffle_view_format(column->view).text, riffle_view_format(&expected).text);
}

bool riffle_combine_briefly(unsigned keeps, const riffle_view *a, const riffle_view *b,
                            const riffle_view *out, bool descending)
{
    size_t bytes = a->item_bytes, room = out->shape[0];
    uintptr_t to = riffle_adjacent_start(out, a->type, room),
              length = out->length ? riffle_number_start(out->length, RIFFLE_I64) : 0;
    if (!to || !length || room > RIFFLE_MAX_BYTES / 8 ||
        !riffle_lie_apart(to, room * bytes, length, 8))
        return false;
    riffle_keys lists[2] = {0};
    for (size_t l = 0; l < (b ? 2 : 1); l++) {
        size_t count = (l ? b : a)->shape[0];
        uintptr_t from = riffle_plain_start(l ? b : a, a->type, count);
        if (!from || count - 1 >= RIFFLE_BRIEF_COUNT ||
            !riffle_lie_apart(from, count * bytes, to, room * bytes) ||
            !riffle_lie_apart(from, count * bytes, length, 8))
            return false;
        lists[l] = (riffle_keys){(const char *)from, count};
    }
    riffle_keyed base = riffle_keyed_by(NULL, a, descending, true);
    size_t total = riffle_cpu_combine_brief(&base, keeps, lists, (char *)to, room);
    if (total <= room) memcpy((void *)length, &total, sizeof total);
    return total <= room;
}

riffle_status riffle_submit_opaque(const riffle_call *call, const riffle_merge_job *merge,
                                   const riffle_sort_job *sort, const riffle_comparison *comparison,
                                   const char *overrides)
{
    const riffle_order *order = merge ? &merge->order : &sort->columns->order;
    riffle_compare_sort_job job = {
        {call->name, {{order->bytes, order->descending}, true}, merge && merge->verify},
        .merges = merge != NULL};
    if (merge) job.merge = *merge;
    if (sort) job.sort = *sort;
    if (comparison) {
        bool on_cpu = call->device->backend == &riffle_cpu_backend;
        if (on_cpu ? !comparison->function : !comparison->source)
            return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: on %s the comparison needs its %s",
                               call->name, call->device->info.name, on_cpu ? "function" : "source");
        job.base.kind.function = comparison->function;
        job.base.kind.context = comparison->context;
        job.source = on_cpu ? NULL : comparison->source;
    }
    return riffle_submit_keyed(call, RIFFLE_OP_COMPARE_SORT, &job.base,
                               merge ? merge->rows * merge->out.capacity : sort->count, overrides);
}
