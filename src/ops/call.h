/* What every public operation does around its own rules. The order of calls is:
 *
 *   riffle_call_check    each view is well formed and on the device, and outputs overlap nothing
 *   (the operation checks its types and shapes)
 *   riffle_call_pack     operands that kernels cannot take as they are get dense copies
 *   (the operation describes its job from the operands' addresses)
 *   riffle_call_submit
 *   riffle_call_unpack   always, once riffle_call_pack has been called
 */
#ifndef RIFFLE_OPS_CALL_H
#define RIFFLE_OPS_CALL_H

#include "backend/fault.h"
#include "base/view.h"
#include "graph/stream.h"

typedef enum riffle_access { RIFFLE_READ, RIFFLE_WRITE } riffle_access;

typedef struct riffle_operand {
    const riffle_view *view;
    const char *name;
    size_t position; /* within a list of arguments, or RIFFLE_NO_INPUT */
    riffle_access access;
    bool takes_length, takes_quantization;
    bool takes_strides; /* so it is packed only to align it */
    bool shares_length; /* with the other operands of a program */
    bool updates;       /* this output may keep some of what it held */
    bool replaces_any;  /* this output may be exactly any of the inputs */
    bool in_place;      /* set by riffle_call_check: it is the input that it may replace */
    const struct riffle_operand *replaces; /* the input that this output may be exactly */

    riffle_extent extent;   /* set by riffle_call_check */
    riffle_address address; /* likewise, and redirected by riffle_call_pack */
    riffle_storage *packed;
} riffle_operand;

typedef struct riffle_call {
    const char *name;
    riffle_stream *stream;
    riffle_operand *operands;
    size_t operand_count;
    riffle_device *device; /* set by riffle_call_check */
} riffle_call;

/* The caller provides the room. */
static inline riffle_operand *riffle_call_add(riffle_call *call, const riffle_view *view,
                                              const char *name, size_t position,
                                              riffle_access access)
{
    riffle_operand *operand = &call->operands[call->operand_count++];
    *operand = (riffle_operand){.view = view, .name = name, .position = position, .access = access};
    return operand;
}

riffle_status riffle_call_check(riffle_call *call);
riffle_status riffle_call_pack(riffle_call *call);
riffle_status riffle_call_submit(const riffle_call *call, const riffle_operation *operation);
riffle_status riffle_call_unpack(riffle_call *call, riffle_status status);

/* Checks one operand, which must be on `device`. */
riffle_status riffle_operand_check(const char *operation, riffle_operand *operand,
                                   const riffle_device *device);

/* Fails with "operation: a is f32[3] but b is f64[4]; " and the rule. */
__attribute__((cold)) riffle_status riffle_fail_mismatch(riffle_status status,
                                                         const char *operation,
                                                         const riffle_operand *a,
                                                         const riffle_operand *b, const char *rule);

#define NAME_OF(operand) riffle_name_argument((operand)->name, (operand)->position).text

static inline riffle_status riffle_check_keys(const char *operation, const riffle_operand *keys)
{
    if (keys->view->type != RIFFLE_BYTES && keys->view->rank > 0) return RIFFLE_OK;
    return riffle_fail(keys->view->rank ? RIFFLE_ERROR_TYPE : RIFFLE_ERROR_ARGUMENT,
                       "%s: %s is %s; keys must be an array of numbers or times", operation,
                       NAME_OF(keys), riffle_view_format(keys->view).text);
}

static inline riffle_status riffle_check_length(const char *operation, const riffle_operand *length,
                                                const riffle_operand *owner)
{
    if (length->view->type == RIFFLE_I64 && length->extent.count == 1 && owner->view->rank == 1)
        return RIFFLE_OK;
    return riffle_fail_mismatch(RIFFLE_ERROR_ARGUMENT, operation, length, owner,
                                "a length is one i64, for views of one dimension");
}

static inline bool riffle_same_type(const riffle_view *a, const riffle_view *b)
{
    return a->type == b->type && a->item_bytes == b->item_bytes;
}

/* Whether the ranks are equal, and all axes but the last `ignored`. */
static inline bool riffle_same_shape(const riffle_view *a, const riffle_view *b, int ignored)
{
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank - ignored; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

/* Whether the view has numbers of that type in host memory. If so, this is where it starts,
 * and else 0. */
ALWAYS_INLINE uintptr_t riffle_host_start(const riffle_view *view, riffle_type type)
{
    size_t bytes = riffle_type_bytes(type);
    bool plain = view->type == type && view->item_bytes == bytes && bytes && view->data &&
                 !view->storage && !view->quantization;
    return plain ? (uintptr_t)view->data + view->offset : 0;
}

/* The same, for `count` adjacent ones. */
ALWAYS_INLINE uintptr_t riffle_adjacent_start(const riffle_view *view, riffle_type type,
                                              size_t count)
{
    return view->rank == 1 && view->shape[0] == count &&
                   (!count || (size_t)view->strides[0] == view->item_bytes)
               ? riffle_host_start(view, type)
               : 0;
}

/* The same, for a view without a length. */
ALWAYS_INLINE uintptr_t riffle_plain_start(const riffle_view *view, riffle_type type, size_t count)
{
    return view->length ? 0 : riffle_adjacent_start(view, type, count);
}

/* The same, for one number, with or without an axis. */
ALWAYS_INLINE uintptr_t riffle_number_start(const riffle_view *view, riffle_type type)
{
    bool is_one = view->rank == 0 || (view->rank == 1 && view->shape[0] == 1);
    return is_one && !view->length ? riffle_host_start(view, type) : 0;
}

static inline bool riffle_lie_apart(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes)
{
    return b - a >= a_bytes && a - b >= b_bytes;
}

#endif
