/* Tensors that show part of another, or show it in another shape. Per-channel parameters are
 * sliced along with their axis. */
#include "tensor/tensor.h"

static riffle_status check_axis(const char *name, const riffle_tensor *tensor, int axis,
                                riffle_tensor **result)
{
    REQUIRE_POINTER(name, result);
    *result = NULL;
    REQUIRE_POINTER(name, tensor);
    if (axis >= 0 && axis < tensor->view.rank) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s has no axis %d", name,
                       riffle_view_format(&tensor->view).text, axis);
}

static void narrow(riffle_view *view, int axis, size_t first, size_t count, ptrdiff_t step)
{
    if (count > 0) view->offset += first * (size_t)view->strides[axis];
    if (count > 1) view->strides[axis] *= step;
    view->shape[axis] = count;
}

static riffle_status slice(const char *name, const riffle_tensor *tensor, int axis, size_t first,
                           size_t count, ptrdiff_t step, riffle_tensor **result)
{
    TRY(check_axis(name, tensor, axis, result));
    size_t length = tensor->view.shape[axis];
    ptrdiff_t reach;
    if (step == 0 || (count > 0 && (first >= length || count > length ||
                                    __builtin_mul_overflow(count - 1, step, &reach) ||
                                    first + (size_t)reach >= length)))
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "%s: %zu positions from %zu in steps of %td do not fit axis %d, of length %zu", name,
            count, first, step, axis, length);
    TRY(riffle_tensor_share(tensor, result));
    narrow(&(*result)->view, axis, first, count, step);
    riffle_quantization *parameters = &(*result)->quantization;
    if (tensor->view.quantization && parameters->axis == axis) {
        narrow(&parameters->scales, 0, first, count, step);
        narrow(&parameters->zero_points, 0, first, count, step);
    }
    return RIFFLE_OK;
}

riffle_status riffle_tensor_slice(const riffle_tensor *tensor, int axis, size_t first, size_t count,
                                  ptrdiff_t step, riffle_tensor **result)
{
    return slice("tensor_slice", tensor, axis, first, count, step, result);
}

riffle_status riffle_tensor_index(const riffle_tensor *tensor, int axis, size_t position,
                                  riffle_tensor **result)
{
    TRY(slice("tensor_index", tensor, axis, position, 1, 1, result));
    riffle_view *view = &(*result)->view;
    view->rank--;
    for (int later = axis; later < view->rank; later++) {
        view->shape[later] = view->shape[later + 1];
        view->strides[later] = view->strides[later + 1];
    }
    int *channels = &(*result)->quantization.axis;
    *channels = *channels == axis ? RIFFLE_PER_TENSOR : *channels - (*channels > axis);
    return RIFFLE_OK;
}

riffle_status riffle_tensor_swap_axes(const riffle_tensor *tensor, int first, int second,
                                      riffle_tensor **result)
{
    TRY(check_axis("tensor_swap_axes", tensor, first, result));
    TRY(check_axis("tensor_swap_axes", tensor, second, result));
    TRY(riffle_tensor_share(tensor, result));
    riffle_view plain = tensor->view;
    plain.quantization = NULL;
    plain = riffle_view_swap_axes(plain, first, second);
    plain.quantization = (*result)->view.quantization;
    (*result)->view = plain;
    int *channels = &(*result)->quantization.axis;
    *channels = *channels == first ? second : *channels == second ? first : *channels;
    return RIFFLE_OK;
}

riffle_status riffle_tensor_reshape(const riffle_tensor *tensor, int rank, const size_t *shape,
                                    riffle_tensor **result)
{
    const char *name = "tensor_reshape";
    REQUIRE_POINTER(name, result);
    *result = NULL;
    REQUIRE_POINTER(name, tensor);
    if (rank > 0) REQUIRE_POINTER(name, shape);
    if (tensor->view.quantization && tensor->quantization.axis != RIFFLE_PER_TENSOR)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the tensor is quantized per channel", name);
    riffle_view wanted = riffle_view_reshape(tensor->view, rank, shape), layout;
    riffle_extent before, after;
    TRY(riffle_take_layout(name, &tensor->view, &layout, &before));
    TRY(riffle_take_layout(name, &wanted, &layout, &after));
    const char *obstacle = before.count != after.count ? "the numbers of elements differ"
                           : !before.dense             ? "it is not row-major without gaps"

                                           : NULL;
    if (obstacle)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s cannot become %s: %s", name,
                           riffle_view_format(&tensor->view).text, riffle_view_format(&wanted).text,
                           obstacle);
    TRY(riffle_tensor_share(tensor, result));
    (*result)->view = riffle_view_reshape((*result)->view, rank, shape);
    return RIFFLE_OK;
}
