/* What the operations on sorted data share. A list is an operand of one dimension whose length, if
 * it has one, is the next operand. */
#ifndef RIFFLE_OPS_LISTS_H
#define RIFFLE_OPS_LISTS_H

#include "backend/sorted.h"
#include "ops/call.h"

riffle_operand *riffle_add_list(riffle_call *call, const riffle_view *view, const char *name,
                                const char *length_name, size_t position, riffle_access access);
#define ADD_LIST(call, view, name, access) \
    riffle_add_list(call, view, name, "the length of " name, RIFFLE_NO_INPUT, access)

/* An array that goes with a list. Any length that it has is ignored. */
riffle_operand *riffle_add_column(riffle_call *call, const riffle_view *view, const char *name,
                                  size_t position, riffle_access access);

/* The length of an output; null if it has none, or shares the one that an input was `given`. */
riffle_operand *riffle_add_own_length(riffle_call *call, const riffle_view *output,
                                      const riffle_view *given);

/* The list has one dimension, a proper length, and the type of `like`. */
riffle_status riffle_check_list(const riffle_call *call, const riffle_operand *list,
                                const riffle_operand *like);
/* An output has the length that receives the number of results. */
riffle_status riffle_check_counted(const riffle_call *call, const riffle_operand *output);
/* The column has the shape of `list`, and this type and item size. */
riffle_status riffle_check_column(const riffle_call *call, const riffle_operand *column,
                                  const riffle_operand *list, riffle_type type, size_t item_bytes);

/* Once the call is packed. */
static inline riffle_list riffle_list_of(const riffle_operand *list)
{
    return (riffle_list){list->address, list->view->length ? list[1].address : (riffle_address){0},
                         list->extent.count, list->name, list->position};
}

/* `job` starts with `base`. `count` is the number of keys that decides its size class. */
static inline riffle_status riffle_submit_keyed(const riffle_call *call, riffle_opcode code,
                                                const riffle_keyed *base, size_t count,
                                                const char *overrides)
{
    return riffle_call_submit(
        call, &(riffle_operation){
                  call->name, code, {base->kind.order.bytes, floor_log2(count)}, overrides, base});
}

/* The general way takes as long as combining some hundred keys. So short plain lists go around it,
 * and if this returns false, it still gives every refusal. `b` may be null. */
bool riffle_combine_briefly(unsigned keeps, const riffle_view *a, const riffle_view *b,
                            const riffle_view *out, bool descending);

/* Whether a merge or sort of these keys needs the next function. */
static inline bool riffle_is_opaque(const riffle_view *keys, const riffle_comparison *comparison)
{
    return comparison || keys->type == RIFFLE_BYTES;
}

/* Submits one of the two jobs as a compare_sort. */
riffle_status riffle_submit_opaque(const riffle_call *call, const riffle_merge_job *merge,
                                   const riffle_sort_job *sort, const riffle_comparison *comparison,
                                   const char *overrides);

/* The order of keys of any type. */
ALWAYS_INLINE riffle_order riffle_order_of_keys(const riffle_view *keys, bool descending)
{
    return keys->type == RIFFLE_BYTES ? (riffle_order){keys->item_bytes, descending}
                                      : riffle_order_of(keys->type, descending);
}

ALWAYS_INLINE riffle_keyed riffle_keyed_by(const char *name, const riffle_view *keys,
                                           bool descending, bool verify)
{
    return (riffle_keyed){name,
                          {riffle_order_of_keys(keys, descending), keys->type == RIFFLE_BYTES,
                           riffle_is_float(keys->type) || keys->type == RIFFLE_TIME64},
                          verify};
}

#endif
