/* Products whose results are known, and calls that must be refused. */
#include "matmul.h"

#include <math.h>

static riffle_view zeros(riffle_type type, size_t rows, size_t columns)
{
    return to_device(
        shaped(riffle_view_1d(type, host_bytes(8 * rows * columns), 0), rows, columns));
}

static riffle_view with(riffle_view view, const riffle_quantization *quantization)
{
    view.quantization = quantization;
    return view;
}

TEST(matmul_of_vectors_drops_their_axes)
{
    riffle_view two_by_three = shaped(ON_DEVICE(float, 1, 2, 3, 4, 5, 6), 2, 3);
    riffle_view two = ON_DEVICE(float, 1, 10), three = ON_DEVICE(float, 1, 10, 100);
    riffle_view out = ROOM_FOR(RIFFLE_F32, 3);
    CHECK_OK(riffle_matmul(stream, two, two_by_three, out, NULL));
    CHECK_HOLDS(out, float, 41, 52, 63);
    out = ROOM_FOR(RIFFLE_F32, 2);
    CHECK_OK(riffle_matmul(stream, two_by_three, three, out, NULL));
    CHECK_HOLDS(out, float, 321, 654);
    out = riffle_view_reshape(ROOM_FOR(RIFFLE_F32, 1), 0, NULL);
    CHECK_OK(riffle_matmul(stream, three, three, out, NULL));
    CHECK_HOLDS(out, float, 10101);
}

TEST(matmul_takes_any_strides)
{
    riffle_view corners = shaped(ON_DEVICE(float, 1, 0, 2, 3, 0, 4), 2, 3),
                out = zeros(RIFFLE_F32, 2, 2);
    corners.shape[1] = 2;
    corners.strides[1] *= 2;
    CHECK_OK(riffle_matmul(stream, corners, corners, riffle_view_swap_axes(out, 0, 1), NULL));
    CHECK_HOLDS(out, float, 7, 15, 10, 22);
}

TEST(matmul_keeps_nan_and_infinity_in_their_own_lines)
{
    riffle_view a = shaped(ON_DEVICE(float, 1, 2, 3, NAN, 0, 0), 2, 3),
                out = zeros(RIFFLE_F32, 2, 2);
    riffle_view b = shaped(ON_DEVICE(float, 1, 1, 1, INFINITY, 0, 0), 2, 3);
    CHECK_OK(riffle_matmul(stream, a, b, out, &(riffle_matmul_options){.transpose_b = true}));
    const float *result = to_host(out);
    CHECK(result[0] == 6 && result[1] == INFINITY && isnan(result[2]) && isnan(result[3]));
}

TEST(matmul_never_saturates_or_wraps)
{
    size_t depth = effort < 10 ? 300 : 70000;
    riffle_view a = to_device(RIFFLE_VIEW((uint8_t *)memset(host_bytes(depth), 255, depth), depth));
    riffle_view b = to_device(RIFFLE_VIEW((int8_t *)memset(host_bytes(depth), 128, depth), depth));
    riffle_view out = riffle_view_reshape(ROOM_FOR(RIFFLE_I64, 1), 0, NULL);
    for (int plain = 0; plain <= on_cpu; plain++) {
        riffle_matmul_options options = {.parameters = plain ? "dot_product=0" : NULL};
        CHECK_OK(riffle_matmul(stream, a, b, out, &options));
        CHECK_HOLDS(out, int64_t, (int64_t)depth * 255 * -128);
    }
}

TEST(matmul_requantizes_half_to_even_and_saturates)
{
    riffle_quantization halves = {RIFFLE_PER_TENSOR, ON_DEVICE(float, 2), ON_DEVICE(int8_t, 100)};
    riffle_view b = shaped(ON_DEVICE(int8_t, 1, 3, 5, -1, -3, 127), 1, 6),
                out = ROOM_FOR(RIFFLE_I8, 6);
    CHECK_OK(riffle_matmul(stream, ON_DEVICE(int8_t, 1), b, with(out, &halves), NULL));
    CHECK_HOLDS(out, int8_t, 100, 102, 102, 100, 98, 127);
}

TEST(matmul_packs_a_copy_that_outlives_its_source)
{
    riffle_tensor *b = tensor_of(shaped(RIFFLE_VIEW(((uint8_t[]){1, 2, 3, 4}), 4), 2, 2));
    CHECK_OK(riffle_tensor_set_quantization(b, 1, (float[]){1, 10}, (uint8_t[]){0, 1}, 2));
    riffle_packed_matrix *packed;
    CHECK_OK(riffle_matmul_pack(stream, riffle_tensor_view(b), NULL, &packed));
    riffle_tensor_destroy(b);
    riffle_view out = ROOM_FOR(RIFFLE_F32, 2);
    CHECK_OK(riffle_matmul_packed(stream, ON_DEVICE(int8_t, 1, -2), packed, out, NULL));
    CHECK_FAILS(riffle_matmul_packed(stream, zeros(RIFFLE_I8, 1, 3), packed, out, NULL),
                RIFFLE_ERROR_ARGUMENT, "a is i8[1, 3] but b is u8[2, 2]");
    riffle_packed_matrix_destroy(packed);
    CHECK_HOLDS(out, float, -5, -50);
    CHECK_FAILS(riffle_matmul_pack(stream, zeros(RIFFLE_F64, 1, 1), NULL, &packed),
                RIFFLE_ERROR_TYPE, "b is f64[1, 1]; it must be f32, i8 or u8");
    CHECK(!packed);
    CHECK_FAILS(riffle_matmul_packed(stream, out, NULL, out, NULL), RIFFLE_ERROR_ARGUMENT,
                "b is null");
}

#define CHECK_REFUSED(a, b, out, status, text) \
    CHECK_FAILS(finished(riffle_matmul(stream, a, b, out, &options)), RIFFLE_ERROR_##status, text)

TEST(matmul_refuses_what_does_not_fit)
{
    riffle_matmul_options options = {0};
    riffle_view a = zeros(RIFFLE_F32, 2, 3), b = zeros(RIFFLE_F32, 3, 3),
                out = zeros(RIFFLE_F32, 2, 3);
    riffle_view qa = zeros(RIFFLE_I8, 2, 3), qb = zeros(RIFFLE_U8, 3, 3),
                sums = zeros(RIFFLE_I32, 2, 3);
    CHECK_REFUSED(a, a, out, ARGUMENT, "a is f32[2, 3] but b is f32[2, 3]; the contracted axes");
    CHECK_REFUSED(b, b, out, ARGUMENT, "out is f32[2, 3] but the product is f32[3, 3]");
    CHECK_REFUSED(a, b, a, ARGUMENT, "out overlaps a");
    CHECK_REFUSED(riffle_view_reshape(a, 3, (size_t[]){1, 2, 3}), b, out, ARGUMENT, "a matrix or");
    CHECK_REFUSED(a, qb, out, TYPE, "a is f32[2, 3] but b is u8[3, 3]");
    CHECK_REFUSED(a, b, sums, TYPE, "a is f32[2, 3] but out is i32[2, 3]");
    CHECK_REFUSED(qa, qb, zeros(RIFFLE_I8, 2, 3), TYPE, "a quantized i8 or u8");
    CHECK_REFUSED(zeros(RIFFLE_I8, 1, 32769), zeros(RIFFLE_I8, 32769, 1), zeros(RIFFLE_I32, 1, 1),
                  TYPE, "need i64");

    riffle_quantization first = {0, ON_DEVICE(float, 1, 2, 3)}, second = {1, first.scales};
    CHECK_REFUSED(with(qa, &second), qb, out, ARGUMENT, "a is i8[2, 3] with scales along axis 1");
    CHECK_REFUSED(qa, with(qb, &first), out, ARGUMENT, "b is u8[3, 3] with scales along axis 0");
    CHECK_REFUSED(with(qa, &first), qb, out, ARGUMENT, "a: scales is f32[3] but must be f32[2]");
    options.transpose_b = true;
    CHECK_REFUSED(qa, with(qb, &second), out, ARGUMENT, "axis 1, which is contracted");

    riffle_view bias = ON_DEVICE(float, 1, 2);
    options.bias = &bias;
    CHECK_REFUSED(a, b, out, ARGUMENT, "bias is f32[2] but must be f32[3]");
    CHECK_REFUSED(qa, qb, sums, TYPE, "exact sums take no bias");
    if (on_cpu) return;
    options = (riffle_matmul_options){.parameters = "block_size=8 threads_across=3"};
    CHECK_REFUSED(a, b, out, ARGUMENT, "does not divide block_size");
}

TEST(matmul_finds_bad_scales_and_bias)
{
    static const float flaws[] = {0, -1, INFINITY, NAN};
    static const char *const names[] = {"a's scales", "b's scales", "out's scales", "bias"};
    size_t size = effort > 1 ? 70 : 5;
    for (size_t round = 0; round < 16; round++) {
        size_t which = round % 4, index = random_below(size);
        riffle_view arrays[4];
        for (size_t i = 0; i < 4; i++) {
            float *numbers = host_bytes(size * sizeof *numbers);
            for (size_t j = 0; j < size; j++)
                numbers[j] =
                    i == which && j == index ? flaws[i == 3 ? 2 + round / 8 : round / 4] : 1;
            arrays[i] = to_device(RIFFLE_VIEW(numbers, size));
        }
        riffle_quantization of[] = {
            {0, arrays[0]}, {1, arrays[1]}, {round / 4 % 2 == 1, arrays[2]}};
        riffle_matmul_options options = {.bias = &arrays[3]};
        char text[64];
        snprintf(text, sizeof text, "matmul: element %zu of %s is", index, names[which]);
        CHECK_REFUSED(with(zeros(RIFFLE_I8, size, 2), &of[0]),
                      with(zeros(RIFFLE_I8, 2, size), &of[1]),
                      with(zeros(RIFFLE_I8, size, size), &of[2]), ARGUMENT, text);
    }
}
