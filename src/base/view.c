#include "base/view.h"

#include <riffle/quantize.h>

#include <stdio.h>
#include <stdlib.h>

_Static_assert(offsetof(riffle_view, data) == 16 && offsetof(riffle_view, shape) == 56 &&
                   offsetof(riffle_view, strides) == 120 && sizeof(riffle_view) == 184,
               "riffle_view_adjacent stores the fields by their places");

const char *riffle_type_name(riffle_type type)
{
    static const char *const names[] = {
        "invalid", "bool", "u8",  "i8",   "u16", "i16", "u32",    "i32",
        "u64",     "i64",  "f16", "bf16", "f32", "f64", "time64", "bytes",
    };
    return names[(unsigned)type < COUNT_OF(names) ? type : 0];
}

static size_t magnitude(ptrdiff_t stride) { return stride < 0 ? -(size_t)stride : (size_t)stride; }

/* Ranks that record why a view is invalid. */
enum { RANK_OF_BAD_RANGE = -1, RANK_OF_LOST_CHANNELS = -2 };

static bool has_axis(const riffle_view *view, int axis)
{
    return axis >= 0 && axis < view->rank && view->rank <= RIFFLE_MAX_RANK;
}

static bool has_channels_on(const riffle_view *view, int axis)
{
    return view->quantization && view->quantization->axis == axis;
}

static riffle_view spoilt(riffle_view view, int rank)
{
    if (view.rank >= 0) view.rank = rank;
    return view;
}

riffle_view riffle_view_slice(riffle_view view, size_t begin, size_t end)
{
    if (!has_axis(&view, 0) || view.length || begin > end || end > view.shape[0])
        return spoilt(view, RANK_OF_BAD_RANGE);
    if (has_channels_on(&view, 0) && end - begin < view.shape[0])
        return spoilt(view, RANK_OF_LOST_CHANNELS);
    if (begin < end) view.offset += begin * (size_t)view.strides[0];
    view.shape[0] = end - begin;
    return view;
}

riffle_view riffle_view_swap_axes(riffle_view view, int first, int second)
{
    if (!has_axis(&view, first) || !has_axis(&view, second)) return spoilt(view, RANK_OF_BAD_RANGE);
    if (first != second && (has_channels_on(&view, first) || has_channels_on(&view, second)))
        return spoilt(view, RANK_OF_LOST_CHANNELS);
    size_t length = view.shape[first];
    ptrdiff_t stride = view.strides[first];
    view.shape[first] = view.shape[second];
    view.strides[first] = view.strides[second];
    view.shape[second] = length;
    view.strides[second] = stride;
    return view;
}

riffle_view riffle_view_reshape(riffle_view view, int rank, const size_t *shape)
{
    if (view.rank < 0 || rank < 0 || (rank > 0 && !shape)) return spoilt(view, RANK_OF_BAD_RANGE);
    if (view.quantization && !has_channels_on(&view, RIFFLE_PER_TENSOR))
        return spoilt(view, RANK_OF_LOST_CHANNELS);
    view.rank = rank;
    if (rank > RIFFLE_MAX_RANK) return view;
    for (int axis = 0; axis < rank; axis++)
        view.shape[axis] = shape[axis];
    riffle_view_make_dense(&view);
    return view;
}

riffle_view riffle_view_nd(riffle_type type, const void *data, int rank, const size_t *shape)
{
    return riffle_view_reshape(riffle_view_1d(type, data, 0), rank, shape);
}

static riffle_status check_description(const riffle_view *view)
{
    if (view->type < RIFFLE_BOOL || view->type > RIFFLE_BYTES)
        return riffle_fail(RIFFLE_ERROR_TYPE, "has the unknown type %d", (int)view->type);
    if (view->type == RIFFLE_BYTES ? view->item_bytes == 0 || view->item_bytes > RIFFLE_MAX_BYTES
                                   : view->item_bytes != riffle_type_bytes(view->type))
        return riffle_fail(RIFFLE_ERROR_TYPE, "has items of %zu bytes, which type %s cannot have",
                           view->item_bytes, riffle_type_name(view->type));
    if (view->rank == RANK_OF_BAD_RANGE)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "is a slice outside its view, or names an axis that it lacks");
    if (view->rank == RANK_OF_LOST_CHANNELS)
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "has lost track of its quantized channels; slice the tensor, not its view");
    if (view->rank < 0 || view->rank > RIFFLE_MAX_RANK)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "has %d dimensions; the limit is %d", view->rank,
                           RIFFLE_MAX_RANK);
    return RIFFLE_OK;
}

riffle_status riffle_view_measure(const riffle_view *view, riffle_extent *extent)
{
    TRY(check_description(view));
    size_t count = 1, bytes = view->item_bytes, below = 0, above = 0;
    bool dense = true, too_large = false;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        size_t length = view->shape[axis], reach;
        ptrdiff_t stride = view->strides[axis];
        count *= length;
        if (length <= 1) continue;
        dense &= (size_t)stride == bytes;
        too_large |= __builtin_mul_overflow(bytes, length, &bytes) | (bytes > RIFFLE_MAX_BYTES);
        too_large |= __builtin_mul_overflow(magnitude(stride), length - 1, &reach);
        too_large |= reach > RIFFLE_MAX_BYTES;
        below += stride < 0 ? reach : 0;
        above += stride < 0 ? 0 : reach;
    }
    if (too_large)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "is %s, which is past the limit of 2^56 bytes",
                           riffle_view_format(view).text);
    *extent =
        count ? (riffle_extent){count, -(int64_t)below, (int64_t)(above + view->item_bytes), dense}
              : (riffle_extent){.dense = true};
    return RIFFLE_OK;
}

void riffle_view_make_dense(riffle_view *view)
{
    size_t stride = view->item_bytes;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = (ptrdiff_t)stride;
        stride *= view->shape[axis];
    }
}

/* The greatest common divisor of `period` and the strides. */
static size_t common_period(size_t period, const riffle_view *view)
{
    for (int axis = 0; axis < view->rank; axis++) {
        for (size_t other = view->shape[axis] > 1 ? magnitude(view->strides[axis]) : 0; other;) {
            size_t rest = period % other;
            period = other;
            other = rest;
        }
    }
    return period;
}

bool riffle_views_overlap(const riffle_view *a, const riffle_extent *a_extent, const riffle_view *b,
                          const riffle_extent *b_extent, int64_t distance)
{
    if (!a_extent->count || !b_extent->count || distance >= a_extent->high - b_extent->low ||
        distance <= a_extent->low - b_extent->high)
        return false;
    int64_t period = (int64_t)common_period(common_period(0, a), b);
    if (period == 0) return true;
    size_t phase = (size_t)((distance % period + period) % period);
    return phase < a->item_bytes || phase + b->item_bytes > (size_t)period;
}

bool riffle_view_overlaps_itself(const riffle_view *view)
{
    /* Each axis must step over everything that the finer axes span. */
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] <= 1) continue;
        size_t step = magnitude(view->strides[axis]), span = view->item_bytes;
        for (int other = 0; other < view->rank; other++)
            if (other != axis && view->shape[other] > 1 && magnitude(view->strides[other]) <= step)
                span += magnitude(view->strides[other]) * (view->shape[other] - 1);
        if (step < span) return true;
    }
    return false;
}

riffle_view_text riffle_view_format(const riffle_view *view)
{
    riffle_view_text result;
    char *cursor = result.text;
    cursor += sprintf(cursor, "%s", riffle_type_name(view->type));
    if (view->type == RIFFLE_BYTES) cursor += sprintf(cursor, "%zu", view->item_bytes);
    *cursor++ = '[';
    for (int axis = 0; axis < view->rank && axis < RIFFLE_MAX_RANK; axis++)
        cursor += sprintf(cursor, axis ? ", %zu" : "%zu", view->shape[axis]);
    sprintf(cursor, "]");
    return result;
}

static size_t reach_of(const riffle_view *view, int axis)
{
    return view->shape[axis] > 1 ? (size_t)labs(view->strides[axis]) : 0;
}

bool riffle_find_axis_order(const riffle_view *view, int *order)
{
    bool differs = false;
    for (int axis = 0; axis < view->rank; axis++) {
        order[axis] = axis;
        for (int place = axis, before = axis; reach_of(view, axis) && before-- > 0;) {
            if (!reach_of(view, order[before])) continue;
            if (reach_of(view, order[before]) >= reach_of(view, axis)) break;
            order[place] = order[before];
            order[place = before] = axis;
            differs = true;
        }
    }
    return differs;
}

riffle_view riffle_view_reorder(const riffle_view *view, int rank, const int *order)
{
    riffle_view reordered = *view;
    reordered.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int own = order[axis] - (rank - view->rank);
        reordered.shape[axis] = own < 0 ? 1 : view->shape[own];
        reordered.strides[axis] = own < 0 ? 0 : view->strides[own];
    }
    return reordered;
}
