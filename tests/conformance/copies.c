/* Strided copies, uploads and downloads. */
#include "reference.h"

/* Some axes of a dense array reversed, thinned out or exchanged, the same way for equal seeds. */
static riffle_view twisted(riffle_view view, uint64_t seed)
{
    for (int axis = 0; axis < view.rank; axis++, seed /= 4) {
        view.shape[axis] /= 2;
        if (seed & 1) view.strides[axis] *= 2;
        if (seed & 2)
            view.offset += (view.shape[axis] - 1) * (size_t)view.strides[axis],
                view.strides[axis] *= -1;
    }
    if (view.rank > 1 && view.shape[0] == view.shape[1] && seed & 1) {
        ptrdiff_t stride = view.strides[0];
        view.strides[0] = view.strides[1];
        view.strides[1] = stride;
    }
    return view;
}

static char *item_at(riffle_view host, size_t index)
{
    size_t offset = host.offset;
    for (int axis = host.rank; axis-- > 0; index /= host.shape[axis])
        offset += index % host.shape[axis] * (size_t)host.strides[axis];
    return (char *)host.data + offset;
}

static riffle_view random_array_like(riffle_view like)
{
    size_t stride = like.item_bytes;
    for (int axis = like.rank; axis-- > 0; stride *= like.shape[axis])
        like.strides[axis] = (ptrdiff_t)stride;
    like.data = random_bytes(stride);
    return like;
}

TEST(strided_copies_move_exactly_their_elements)
{
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 48, 72};
    for (size_t left = 10 + effort; left > 0; release_arrays(), left--) {
        riffle_view like = riffle_view_bytes(PICK(sizes), NULL, 0);
        like.rank = (int)random_below(5);
        for (int axis = 0; axis < like.rank; axis++)
            like.shape[axis] = 2 + 2 * random_below(like.rank == 1 ? 500 : 4);
        riffle_view source = random_array_like(like), target = random_array_like(like);
        riffle_view there = to_device(source), result = to_device(target);
        uint64_t from_seed = random_bits(), to_seed = random_bits();
        riffle_view from = twisted(source, from_seed), to = twisted(target, to_seed);

        size_t route = random_below(on_cpu ? 1 : 3);
        describe_case("route %zu, rank %d, items of %zu bytes", route, like.rank, like.item_bytes);
        if (route == 0)
            CHECK_OK(riffle_copy(stream, twisted(there, from_seed), twisted(result, to_seed)));
        if (route == 1) CHECK_OK(riffle_upload(from, twisted(result, to_seed)));
        if (route == 2) {
            riffle_view copy = target;
            copy.data = to_host(result);
            CHECK_OK(riffle_download(twisted(there, from_seed), twisted(copy, to_seed)));
            result = to_device(copy);
        }
        for (size_t i = 0; i < element_count(from); i++)
            memcpy(item_at(to, i), item_at(from, i), like.item_bytes);
        CHECK(holds(result, target.data));
    }
}

TEST(transposing_copies_cover_whole_and_partial_tiles)
{
    static const size_t sizes[] = {1, 2, 4, 8, 12}, sides[] = {2, 7, 16, 33, 64, 130, 520};
    for (size_t left = 4 + effort / (on_cpu ? 2 : 20); left > 0; release_arrays(), left--) {
        riffle_view like = riffle_view_bytes(PICK(sizes), NULL, 0);
        like.rank = 3;
        int first = (int)random_below(3), second = (first + 1) % 3;
        like.shape[first] = on_cpu ? PICK(sides) : 7;
        like.shape[second] = PICK(sides);
        like.shape[(first + 2) % 3] = 1 + random_below(2) * random_below(3);
        describe_case("%zu by %zu items of %zu bytes", like.shape[first], like.shape[second],
                      like.item_bytes);
        riffle_view source = random_array_like(like),
                    from = riffle_view_swap_axes(source, first, second),
                    target = random_array_like(from), result = to_device(target);
        if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(3)));
        CHECK_OK(
            riffle_copy(stream, riffle_view_swap_axes(to_device(source), first, second), result));
        for (size_t i = 0; i < element_count(from); i++)
            memcpy(item_at(target, i), item_at(from, i), like.item_bytes);
        CHECK(holds(result, target.data));

        riffle_view back = to_device(random_array_like(like));
        CHECK_OK(riffle_copy(stream, result, riffle_view_swap_axes(back, first, second)));
        CHECK(holds(back, source.data));
    }
}

TEST(a_tensor_keeps_its_shape_and_guards_its_bounds)
{
    int16_t numbers[] = {1, 2, 3, 4, 5, 6}, back[6];
    riffle_view host = shaped(RIFFLE_VIEW(numbers, 6), 2, 3);
    riffle_tensor *tensor;
    CHECK_OK(riffle_tensor_create(device, host, &tensor));
    riffle_view view = riffle_tensor_view(tensor);
    CHECK(riffle_tensor_device(tensor) == device && view.rank == 2 && view.shape[1] == 3 &&
          view.strides[0] == 6);
    CHECK_OK(riffle_upload(host, view));
    CHECK_HOLDS(riffle_view_slice(view, 1, 2), int16_t, 4, 5, 6);
    CHECK_FAILS(riffle_download(view, RIFFLE_VIEW(back, 6)), RIFFLE_ERROR_ARGUMENT,
                "from is i16[2, 3] but to is i16[6]");
    CHECK_FAILS(riffle_upload(host, host), RIFFLE_ERROR_ARGUMENT, "to is not a view of a tensor");
    view.offset = 2;
    CHECK_FAILS(riffle_upload(host, view), RIFFLE_ERROR_ARGUMENT, "to reaches outside its tensor");
    view.offset = 0;
    view.strides[1] = -2;
    CHECK_FAILS(riffle_upload(host, view), RIFFLE_ERROR_ARGUMENT, "to reaches outside its tensor");
    riffle_tensor_destroy(tensor);
}

TEST(a_tensor_too_large_for_the_device_is_an_error)
{
    riffle_tensor *tensor;
    CHECK_FAILS(
        riffle_tensor_create(device, riffle_view_1d(RIFFLE_U8, NULL, (size_t)1 << 50), &tensor),
        RIFFLE_ERROR_MEMORY, "out of memory");
    CHECK_FAILS(
        riffle_tensor_create(device, riffle_view_1d(RIFFLE_U64, NULL, (size_t)1 << 62), &tensor),
        RIFFLE_ERROR_ARGUMENT, "past the limit");
}
