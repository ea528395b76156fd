/* Quantization against the formula, element by element. */
#include "reference.h"

#include <float.h>
#include <math.h>

typedef struct problem {
    riffle_view x; /* on the host */
    riffle_type type;
    int axis;
    size_t count, channels, inner;
    float *scales;
    uint8_t *zero_points;
} problem;

static size_t channel_of(const problem *p, size_t index)
{
    return p->inner && p->channels ? index / p->inner % p->channels : 0;
}
static double number_at(const problem *p, size_t i)
{
    return p->x.type == RIFFLE_F32 ? ((float *)p->x.data)[i] : ((double *)p->x.data)[i];
}
static int integer_at(const problem *p, const uint8_t *bytes, size_t i)
{
    return p->type == RIFFLE_I8 ? (int8_t)bytes[i] : bytes[i];
}

static void set_number(const problem *p, size_t i, double number)
{
    if (p->x.type == RIFFLE_F32)
        ((float *)p->x.data)[i] = (float)number;
    else
        ((double *)p->x.data)[i] = number;
}

static problem random_problem(void)
{
    size_t shape[3], rank = random_below(4), budget = 3000 + 1000 * effort;
    for (size_t k = 0, first = random_below(3); k < rank; k++) {
        size_t length = shape[(first + k) % rank] =
            random_length(budget + 1) / 2 + (random_below(20) > 0);
        budget /= length + !length;
    }
    problem p = {riffle_view_nd(random_below(4) ? RIFFLE_F32 : RIFFLE_F64, NULL, (int)rank, shape),
                 random_below(2) ? RIFFLE_I8 : RIFFLE_U8, (int)random_below(rank + 1) - 1,
                 .inner = 1};
    p.count = element_count(p.x);
    p.channels = p.axis < 0 ? 1 : shape[p.axis];
    for (int axis = p.axis + 1; axis < p.x.rank; axis++)
        p.inner *= shape[axis];
    p.x.data = host_bytes(p.count * p.x.item_bytes);
    p.scales = host_bytes(p.channels * sizeof(float));
    p.zero_points = random_bytes(p.channels);
    for (size_t c = 0; c < p.channels; c++)
        p.scales[c] = ldexpf(random_below(2) ? 1 : (float)(1 + random_below(1 << 24)) / (1 << 24),
                             (int)random_below(40) - 20);
    /* Halves of a step, and their neighbours, are where roundings differ. */
    for (size_t i = 0; i < p.count; i++) {
        double steps =
            ((double)random_below(1200) - 600) / 2 * (1 + ((double)random_below(3) - 1) * 0x1p-23);
        set_number(&p, i, channel_of(&p, i) % 7 == 3 ? 0 : steps * p.scales[channel_of(&p, i)]);
    }
    if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(3)));
    describe_case("%zu %s to %s, %zu channels, inner %zu", p.count, riffle_type_name(p.x.type),
                  riffle_type_name(p.type), p.channels, p.inner);
    return p;
}

static const riffle_quantize_options *options(void)
{
    static const riffle_quantize_options threaded = {"thread_bytes=1000"};
    return on_cpu && random_below(2) ? &threaded : NULL;
}

/* Without a tensor, as a user's own arrays would be. */
static riffle_view quantized_room(const problem *p)
{
    riffle_quantization *parameters = host_bytes(sizeof *parameters);
    *parameters =
        (riffle_quantization){p->axis, to_device(RIFFLE_VIEW(p->scales, p->channels)),
                              to_device(riffle_view_1d(p->type, p->zero_points, p->channels))};
    if (p->type == RIFFLE_I8 && random_below(3) == 0) {
        memset(p->zero_points, 0, p->channels);
        parameters->zero_points = (riffle_view){0};
    }
    riffle_view q = device_array(riffle_view_nd(p->type, NULL, p->x.rank, p->x.shape));
    q.quantization = parameters;
    return q;
}

static size_t cases(void) { return 20 + effort * (on_cpu ? 4 : 1); }

TEST(quantize_and_dequantize_follow_the_formula)
{
    for (size_t left = cases(); left > 0; release_arrays(), left--) {
        problem p = random_problem();
        if (p.count) set_number(&p, random_below(p.count), random_below(2) ? INFINITY : -FLT_MAX);
        riffle_view q = quantized_room(&p),
                    back = device_array(riffle_view_nd(RIFFLE_F32, NULL, p.x.rank, p.x.shape));
        CHECK_OK(riffle_quantize(stream, to_device(p.x), q, options()));
        CHECK_OK(riffle_dequantize(stream, q, back, options()));
        const uint8_t *integers = to_host(q);
        const float *numbers = to_host(back);
        for (size_t i = 0; i < p.count; i++) {
            float scale = p.scales[channel_of(&p, i)];
            int zero_point = integer_at(&p, p.zero_points, channel_of(&p, i)),
                least = p.type == RIFFLE_I8 ? -128 : 0;
            double steps =
                p.x.type == RIFFLE_F32 ? (float)number_at(&p, i) / scale : number_at(&p, i) / scale;
            int expected = (int)fmin(fmax(nearbyint(steps) + zero_point, least), least + 255);
            CHECK(integer_at(&p, integers, i) == expected &&
                  numbers[i] == (float)(expected - zero_point) * scale);
        }
    }
}

TEST(calibration_covers_each_channel_and_zero)
{
    for (size_t left = cases(); left > 0; release_arrays(), left--) {
        problem p = random_problem();
        riffle_view q = quantized_room(&p);
        CHECK_OK(riffle_calibrate(stream, to_device(p.x), q, options()));
        float *high = host_bytes(p.channels * sizeof(float)),
              *low = host_bytes(p.channels * sizeof(float));
        for (size_t i = 0; i < p.count; i++) {
            high[channel_of(&p, i)] = fmaxf(high[channel_of(&p, i)], (float)number_at(&p, i));
            low[channel_of(&p, i)] = fminf(low[channel_of(&p, i)], (float)number_at(&p, i));
        }
        for (size_t c = 0; c < p.channels; c++) {
            p.scales[c] = high[c] == low[c]     ? 1
                          : p.type == RIFFLE_I8 ? fmaxf(high[c], -low[c]) / 127
                                                : (high[c] - low[c]) / 255;
            p.zero_points[c] = p.type == RIFFLE_I8 ? 0 : (uint8_t)nearbyintf(-low[c] / p.scales[c]);
        }
        CHECK(holds(q.quantization->scales, p.scales));
        CHECK(!q.quantization->zero_points.type ||
              holds(q.quantization->zero_points, p.zero_points));
    }
}

TEST(calibration_copes_with_the_ends_of_the_floats)
{
    problem p = {shaped(RIFFLE_VIEW(((float[]){-FLT_MAX, FLT_MAX, 0, 2 * FLT_MIN}), 4), 2, 2),
                 RIFFLE_U8,
                 0,
                 4,
                 2,
                 2,
                 (float[]){1, 1},
                 (uint8_t[]){0, 0}};
    riffle_view q = quantized_room(&p);
    CHECK_OK(riffle_calibrate(stream, to_device(p.x), q, NULL));
    CHECK_HOLDS(q.quantization->scales, float, FLT_MAX / 255 * 2, FLT_MIN);
}

TEST(bad_numbers_and_scales_are_named_by_their_index)
{
    for (size_t left = cases(); left > 0; release_arrays(), left--) {
        problem p = random_problem();
        if (p.count == 0) continue;
        size_t index = random_below(p.count), channel = random_below(p.channels);
        set_number(&p, index, -NAN);
        set_number(&p, index + random_below(p.count - index), NAN);
        char text[64];
        snprintf(text, sizeof text, "element %zu of x is NaN", index);
        riffle_view x = to_device(p.x);
        CHECK_FAILS(finished(riffle_quantize(stream, x, quantized_room(&p), options())),
                    RIFFLE_ERROR_ARGUMENT, text);
        CHECK_FAILS(finished(riffle_calibrate(stream, x, quantized_room(&p), options())),
                    RIFFLE_ERROR_ARGUMENT, text);
        static const float bad[] = {0, -0.0F, -1, INFINITY, NAN};
        p.scales[channel] = PICK(bad);
        snprintf(text, sizeof text, "element %zu of scales is not positive and finite", channel);
        CHECK_FAILS(finished(riffle_quantize(stream, x, quantized_room(&p), options())),
                    RIFFLE_ERROR_ARGUMENT, text);
    }
}

static riffle_view dequantized(const riffle_tensor *tensor)
{
    riffle_view q = riffle_tensor_view(tensor),
                x = device_array(riffle_view_nd(RIFFLE_F32, NULL, q.rank, q.shape));
    CHECK_OK(riffle_dequantize(stream, q, x, NULL));
    return x;
}

TEST(parameters_follow_their_axis_through_slices_and_transfers)
{
    riffle_tensor *ones = kept(tensor_of(shaped(RIFFLE_VIEW(((int8_t[]){1, 1, 1, 1}), 4), 2, 2))),
                  *derived, *copy;
    const float scales[] = {1, 10};
    CHECK_OK(riffle_tensor_set_quantization(ones, 1, scales, NULL, 2));
    CHECK_HOLDS(dequantized(ones), float, 1, 10, 1, 10);
    CHECK_OK(riffle_tensor_set_quantization(ones, 0, scales, NULL, 2));
    CHECK_HOLDS(dequantized(ones), float, 1, 1, 10, 10);

    CHECK_OK(riffle_tensor_set_quantization(ones, 0, scales, (int8_t[]){0, -1}, 2));
    CHECK_OK(riffle_tensor_slice(ones, 0, 1, 2, -1, &derived));
    CHECK_OK(riffle_tensor_swap_axes(kept(derived), 0, 1, &derived));
    CHECK_HOLDS(dequantized(kept(derived)), float, 20, 1, 20, 1);
    CHECK_OK(riffle_tensor_transfer(derived, riffle_device_at(0), &copy));
    CHECK_OK(riffle_tensor_transfer(kept(copy), device, &copy));
    CHECK_OK(riffle_tensor_index(kept(copy), 0, 1, &derived));
    CHECK_HOLDS(dequantized(kept(derived)), float, 20, 1);
    CHECK_OK(riffle_tensor_index(derived, 0, 0, &derived));
    struct DLManagedTensor *exported;
    CHECK_OK(riffle_tensor_to_legacy_dlpack(kept(derived), &exported));
    CHECK_OK(riffle_tensor_from_legacy_dlpack(exported, &copy));
    CHECK_HOLDS(dequantized(kept(copy)), float, 20);
}

TEST(misfitting_parameters_are_refused)
{
    riffle_tensor *q = kept(tensor_of(shaped(RIFFLE_VIEW(((uint8_t[6]){0}), 6), 2, 3)));
    riffle_view x = shaped(ROOM_FOR(RIFFLE_F32, 6), 2, 3);
    const float scales[] = {1, 2, 0};
    CHECK_FAILS(riffle_dequantize(stream, riffle_tensor_view(q), x, NULL), RIFFLE_ERROR_ARGUMENT,
                "q has no quantization");
    CHECK_FAILS(riffle_tensor_set_quantization(q, 1, scales, NULL, 2), RIFFLE_ERROR_ARGUMENT,
                "scales is f32[2] but must be f32[3]");
    CHECK_FAILS(riffle_tensor_set_quantization(q, 1, scales, NULL, 3), RIFFLE_ERROR_ARGUMENT,
                "element 2 of scales");
    CHECK_FAILS(riffle_tensor_set_quantization(q, 2, scales, NULL, 1), RIFFLE_ERROR_ARGUMENT,
                "has no axis 2");
    CHECK_OK(riffle_tensor_set_quantization(q, 0, scales, NULL, 2));
    riffle_view view = riffle_tensor_view(q);
    CHECK_FAILS(riffle_quantize(stream, shaped(x, 3, 2), view, NULL), RIFFLE_ERROR_ARGUMENT,
                "x is f32[3, 2] but q is u8[2, 3]");
    CHECK_FAILS(riffle_quantize(stream, shaped(ROOM_FOR(RIFFLE_I32, 6), 2, 3), view, NULL),
                RIFFLE_ERROR_TYPE, "must be f32 or f64");
    CHECK_FAILS(riffle_dequantize(stream, riffle_view_slice(view, 1, 2), shaped(x, 1, 3), NULL),
                RIFFLE_ERROR_ARGUMENT, "slice the tensor");
    CHECK_FAILS(riffle_merge(stream, view, view, shaped(ROOM_FOR(RIFFLE_U8, 12), 2, 6), NULL),
                RIFFLE_ERROR_ARGUMENT, "a is quantized");
}
