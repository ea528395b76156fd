#include "matmul.h"

#include <math.h>

static float random_float(void) { return (float)((double)(int64_t)random_bits() / 0x1p62); }

static void fill_bytes(uint8_t *bytes, size_t count)
{
    static const uint8_t extremes[] = {0, 127, 128, 255};
    size_t style = random_below(4);
    uint8_t constant = PICK(extremes);
    for (size_t i = 0; i < count; i++)
        bytes[i] = style == 0 ? constant : style == 1 ? PICK(extremes) : (uint8_t)random_bits();
}

static float *random_floats(size_t count)
{
    float *numbers = host_bytes(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = random_float();
    return numbers;
}

static void add_channels(matrix *m, int axis, float typical_scale)
{
    size_t count = axis == RIFFLE_PER_TENSOR ? 1 : axis == 0 ? m->lines : m->length;
    m->channel_axis = axis;
    m->scales = random_floats(count);
    for (size_t i = 0; i < count; i++)
        m->scales[i] = (fabsf(m->scales[i]) + 0.25F) * typical_scale;
    m->quantization = (riffle_quantization){axis, to_device(RIFFLE_VIEW(m->scales, count))};
    m->view.quantization = &m->quantization;
    if (random_below(3) == 0) return;
    fill_bytes(m->zero_points = host_bytes(count), count);
    m->quantization.zero_points = to_device(riffle_view_1d(m->type, m->zero_points, count));
}

/* The view has its lines along `line_axis`, whichever way they lie in memory. */
static void make_input(matrix *m, bool integers, size_t lines, size_t depth, int line_axis)
{
    *m = (matrix){!integers ? RIFFLE_F32 : random_below(2) ? RIFFLE_I8 : RIFFLE_U8, lines, depth};
    m->data = integers ? host_bytes(lines * depth) : random_floats(lines * depth);
    if (integers) fill_bytes(m->data, lines * depth);
    riffle_view host = shaped(riffle_view_1d(m->type, m->data, 0), lines, depth);
    int stored_axis = (int)random_below(2);
    m->view = to_device(riffle_view_swap_axes(host, 0, stored_axis));
    m->view = riffle_view_swap_axes(m->view, stored_axis, line_axis);
    if (!integers || random_below(6) == 0) return;
    add_channels(m, random_below(3) ? 0 : RIFFLE_PER_TENSOR, 0.01F);
    if (m->channel_axis == 0) m->quantization.axis = line_axis;
}

void make_product(product *made, size_t rows, size_t columns, size_t depth, riffle_type out_type,
                  bool integers)
{
    *made = (product){.options = {random_below(2), random_below(2)}};
    make_input(&made->a, integers, rows, depth, made->options.transpose_a);
    make_input(&made->b, integers, columns, depth, !made->options.transpose_b);
    made->out = (matrix){out_type, rows, columns};
    made->out.view = device_array(shaped(riffle_view_1d(out_type, NULL, 0), rows, columns));
    if (riffle_type_bytes(out_type) == 1)
        add_channels(&made->out, (int)random_below(3) - 1, 0.02F * sqrtf((float)depth + 1));
    if (out_type == RIFFLE_I32 || out_type == RIFFLE_I64 || random_below(2)) return;
    made->bias = random_floats(columns);
    made->bias_view = to_device(RIFFLE_VIEW(made->bias, columns));
    made->options.bias = &made->bias_view;
}

void *multiply(product *made, bool packs, const char *parameters)
{
    riffle_view out = made->out.view, plain = out;
    plain.quantization = NULL;
    size_t bytes = element_count(out) * out.item_bytes;
    riffle_view junk = shaped(riffle_view_1d(out.type, memset(host_bytes(bytes), 0x55, bytes), 0),
                              out.shape[0], out.shape[1]);
    CHECK_OK(out.storage ? riffle_upload(junk, plain) : riffle_copy(NULL, junk, plain));
    made->options.parameters = parameters;
    riffle_packed_matrix *packed = NULL;
    if (packs) CHECK_OK(riffle_matmul_pack(stream, made->b.view, &made->options, &packed));
    riffle_status status =
        packs ? riffle_matmul_packed(stream, made->a.view, packed, out, &made->options)
              : riffle_matmul(stream, made->a.view, made->b.view, out, &made->options);
    riffle_packed_matrix_destroy(packed);
    CHECK_OK(status);
    return to_host(plain);
}

static int byte_at(const matrix *m, const void *bytes, size_t index)
{
    return m->type == RIFFLE_I8 ? ((const int8_t *)bytes)[index] : ((const uint8_t *)bytes)[index];
}

static size_t channel_at(const matrix *m, size_t line, size_t position)
{
    return m->channel_axis == RIFFLE_PER_TENSOR ? 0 : m->channel_axis == 0 ? line : position;
}

static float scale_at(const matrix *m, size_t line, size_t position)
{
    return m->scales ? m->scales[channel_at(m, line, position)] : 1;
}

static int zero_point_at(const matrix *m, size_t line, size_t position)
{
    return m->zero_points ? byte_at(m, m->zero_points, channel_at(m, line, position)) : 0;
}

static float sum_in_order(const float *a, const float *b, size_t depth, bool fused)
{
    float total = 0, sum = 0;
    for (size_t k = 0; k < depth; k++) {
        sum = fused ? fmaf(a[k], b[k], sum) : sum + a[k] * b[k];
        if (k % 512 < 511 && k + 1 < depth) continue;
        total += sum;
        sum = 0;
    }
    return total;
}

/* In the order and within the bound that docs/matmul.md states. */
static bool is_close(const product *made, size_t row, size_t column, float result)
{
    size_t depth = made->a.length;
    const float *a = (const float *)made->a.data + row * depth,
                *b = (const float *)made->b.data + column * depth;
    float bias = made->bias ? made->bias[column] : 0;
    bool fused = strcmp(riffle_device_describe(device)->driver, "portable") != 0;
    if (result != sum_in_order(a, b, depth, fused) + bias) return false;
    double sum = bias, magnitude = fabs(sum);
    for (size_t k = 0; k < depth; k++) {
        sum += (double)a[k] * b[k];
        magnitude += fabs((double)a[k] * b[k]);
    }
    double roundings = fmin((double)depth, 512) + (double)depth / 512 + 2;
    return fabs(result - sum) <= roundings * 0x1p-24 * magnitude;
}

static bool is_exact(const product *made, size_t row, size_t column, const void *result)
{
    const matrix *a = &made->a, *b = &made->b, *out = &made->out;
    int a_zero = zero_point_at(a, row, 0), b_zero = zero_point_at(b, column, 0);
    int64_t sum = 0;
    for (size_t k = 0; k < a->length; k++)
        sum += (int64_t)(byte_at(a, a->data, row * a->length + k) - a_zero) *
               (byte_at(b, b->data, column * b->length + k) - b_zero);
    size_t index = row * out->length + column;
    if (out->type == RIFFLE_I32) return ((const int32_t *)result)[index] == sum;
    if (out->type == RIFFLE_I64) return ((const int64_t *)result)[index] == sum;
    float real = (float)sum * scale_at(a, row, 0) * scale_at(b, column, 0);
    if (made->bias) real += made->bias[column];
    if (out->type == RIFFLE_F32) return ((const float *)result)[index] == real;
    double lowest = out->type == RIFFLE_I8 ? -128 : 0,
           steps = nearbyintf(real / scale_at(out, row, column));
    return byte_at(out, result, index) ==
           fmax(lowest, fmin(lowest + 255, steps + zero_point_at(out, row, column)));
}

void check_product(const product *made, const void *result)
{
    for (size_t row = 0, index = 0; row < made->out.lines; row++)
        for (size_t column = 0; column < made->out.length; column++, index++)
            CHECK(made->a.type == RIFFLE_F32
                      ? is_close(made, row, column, ((const float *)result)[index])
                      : is_exact(made, row, column, result));
}
