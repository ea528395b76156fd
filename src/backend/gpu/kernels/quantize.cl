/* Quantization. A block walks its tile in lines: runs of one channel, or of consecutive channels.
 * Where lines are shorter than the block, each thread works out the channels of its elements
 * instead. int8 is handled as uint8 with its top bit flipped.
 *
 * The host defines REAL_BYTES, MEASURED_TILES and MEASURED_ROWS. */

#define TILE (BLOCK_SIZE * ITEMS)
#define NEGATIVE_ZERO 0x80000000u
#define INFINITY_BITS 0x7F800000u
#define LEAST_NORMAL 1.17549435e-38f

#if REAL_BYTES == 4
typedef float real;
#define DIVIDE divide
#else
typedef double real;
#define DIVIDE(a, b) ((a) / (b))
#endif

#define PARAMETERS                                                             \
    BUFFER(x), BUFFER(q), BUFFER(scales), BUFFER(zero_points), BUFFER(ranges), \
        BUFFER(scale_faults), BUFFER(x_faults), u64 count, u64 channels, u64 inner, u64 flip

typedef struct {
    GLOBAL real *x;
    GLOBAL u8 *q;
    GLOBAL float *scales;
    GLOBAL u8 *zero_points; /* may be null */
    int flip;
} arrays;

#define ARRAYS                                                    \
    {                                                             \
        POINTER(real, x), POINTER(u8, q), POINTER(float, scales), \
            POINTER_OR_NULL(u8, zero_points), (int)flip           \
    }

/* Half to even, for a small number. */
FUNCTION int round_to_integer(real number)
{
    real rounder = REAL_BYTES == 4 ? (real)12582912.0f : (real)6755399441055744.0f;
    return (int)((number + rounder) - rounder);
}

FUNCTION int zero_point_of(arrays data, u64 channel)
{
    return (data.zero_points ? data.zero_points[channel] : 0) ^ data.flip;
}

/* Converts one element either way. Returns whether it was NaN. */
FUNCTION int convert(arrays data, bool quantizing, u64 index, float scale, int zero_point)
{
    if (!quantizing) {
        data.x[index] = (real)((data.q[index] ^ data.flip) - zero_point) * scale;
        return 0;
    }
    real steps = DIVIDE(data.x[index], scale), clamped = MAX(steps, (real)-zero_point);
    data.q[index] =
        (u8)((round_to_integer(MIN(clamped, (real)(255 - zero_point))) + zero_point) ^ data.flip);
    return steps != steps;
}

FUNCTION int convert_tile(arrays data, bool quantizing, u64 begin, u64 end, u64 channels, u64 inner)
{
    u64 channel = channels == 1 ? 0 : begin / inner % channels,
        line = inner == 1 ? channels : inner;
    u64 skipped = channels == 1 ? begin : inner == 1 ? channel : begin % inner;
    int nan = 0;
    if (line < BLOCK_SIZE) {
        FOR_EACH_ITEM (index, (int)(end - begin)) {
            u64 own = channel + ((u32)(inner == 1 ? 0 : skipped) + index) / (u32)inner;
            if (own >= channels) own = channels > TILE ? own - channels : (u32)own % (u32)channels;
            nan |= convert(data, quantizing, begin + index, data.scales[own],
                           zero_point_of(data, own));
        }
        return nan;
    }
    for (; begin < end; skipped = 0) {
        u64 length = MIN(end - begin, line - skipped);
        if (inner == 1) {
            for (u64 i = THREAD_ID; i < length; i += BLOCK_SIZE)
                nan |= convert(data, quantizing, begin + i, data.scales[channel + i],
                               zero_point_of(data, channel + i));
        } else {
            float scale = data.scales[channel];
            int zero_point = zero_point_of(data, channel);
            for (u64 i = THREAD_ID; i < length; i += BLOCK_SIZE)
                nan |= convert(data, quantizing, begin + i, scale, zero_point);
        }
        begin += length;
        channel = inner == 1 || channel + 1 == channels ? 0 : channel + 1;
    }
    return nan;
}

/* The launch covers the channels as well as the elements. */
FUNCTION void check_scales(arrays data, u64 channels, GLOBAL u32 *faults)
{
    for (u64 channel = GROUP_ID * TILE + THREAD_ID; channel < MIN((GROUP_ID + 1) * TILE, channels);
         channel += BLOCK_SIZE)
        if (FLOAT_BITS(data.scales[channel]) - 1 >= INFINITY_BITS - 1)
            report_index(faults, channel);
}

KERNEL quantize(PARAMETERS)
{
    arrays data = ARRAYS;
    check_scales(data, channels, POINTER(u32, scale_faults));
    u64 begin = MIN(GROUP_ID * TILE, count), end = MIN(begin + TILE, count);
    if (!convert_tile(data, true, begin, end, channels, inner)) return;
    while (begin < end && data.x[begin] == data.x[begin])
        begin++;
    if (begin < end) report_index(POINTER(u32, x_faults), begin);
}

KERNEL dequantize(PARAMETERS)
{
    arrays data = ARRAYS;
    check_scales(data, channels, POINTER(u32, scale_faults));
    u64 begin = MIN(GROUP_ID * TILE, count);
    convert_tile(data, false, begin, MIN(begin + TILE, count), channels, inner);
}

/* A range is the bits of two magnitudes: how far a channel reaches above zero, and below. */
KERNEL clear_ranges(PARAMETERS)
{
    u64 channel = GROUP_ID * BLOCK_SIZE + THREAD_ID;
    if (channel < channels) POINTER(u64, ranges)[channel] = 0;
}

/* The range of x[begin], x[begin + stride], ... before `end`. */
FUNCTION void measure(GLOBAL const real *x, u64 begin, u64 end, u64 stride, GLOBAL u32 *faults,
                      u32 *above, u32 *below)
{
    int highest = 0;
    u32 lowest = NEGATIVE_ZERO;
    for (u64 index = begin; index < end; index += stride) {
        u32 bits = FLOAT_BITS((float)x[index]);
        highest = MAX(highest, (int)bits);
        lowest = MAX(lowest, bits);
    }
    *above = (u32)highest;
    *below = lowest - NEGATIVE_ZERO;
    if (MAX(*above, *below) < INFINITY_BITS) return;
    while ((FLOAT_BITS((float)x[begin]) & ~NEGATIVE_ZERO) < INFINITY_BITS)
        begin += stride;
    report_index(faults, begin);
}

/* For long runs of one channel: a block takes up to MEASURED_TILES tiles of one run. */
KERNEL measure_lines(PARAMETERS)
{
    LOCAL_ARRAY u32 range[2];
    u64 reach = (u64)MEASURED_TILES * TILE, pieces = (inner + reach - 1) / reach,
        line = GROUP_ID / pieces;
    u64 begin = line * inner + GROUP_ID % pieces * reach;
    u32 above, below;
    if (THREAD_ID == 0) range[0] = range[1] = 0;
    BARRIER();
    measure(POINTER(real, x), begin + THREAD_ID, MIN(begin + reach, (line + 1) * inner), BLOCK_SIZE,
            POINTER(u32, x_faults), &above, &below);
    ATOMIC_MAX(&range[0], above);
    ATOMIC_MAX(&range[1], below);
    BARRIER();
    if (THREAD_ID != 0) return;
    ATOMIC_MAX(POINTER(u32, ranges) + 2 * (line % channels), range[0]);
    ATOMIC_MAX(POINTER(u32, ranges) + 2 * (line % channels) + 1, range[1]);
}

/* For short runs: seen as rows of a whole number of periods, a column has one channel. A thread
 * takes MEASURED_ROWS elements of one. */
KERNEL measure_columns(PARAMETERS, u64 columns)
{
    u64 thread = GROUP_ID * BLOCK_SIZE + THREAD_ID, column = thread % columns;
    u64 begin = thread / columns * MEASURED_ROWS * columns + column;
    if (begin >= count) return;
    u32 above, below;
    measure(POINTER(real, x), begin, MIN(begin + MEASURED_ROWS * columns, count), columns,
            POINTER(u32, x_faults), &above, &below);
    ATOMIC_MAX(POINTER(u32, ranges) + 2 * (column / inner % channels), above);
    ATOMIC_MAX(POINTER(u32, ranges) + 2 * (column / inner % channels) + 1, below);
}

/* As `write_parameters` in cpu/quantize.c. */
KERNEL choose_parameters(PARAMETERS)
{
    arrays data = ARRAYS;
    u64 channel = GROUP_ID * BLOCK_SIZE + THREAD_ID;
    if (channel >= channels) return;
    float above = BITS_FLOAT(POINTER(u32, ranges)[2 * channel]),
          below = BITS_FLOAT(POINTER(u32, ranges)[2 * channel + 1]);
    float scale = flip ? divide(MAX(above, below), 127.0f) : divide(above + below, 255.0f);
    if (FLOAT_BITS(scale) == INFINITY_BITS) scale = divide(above, 255.0f) + divide(below, 255.0f);
    if (scale < LEAST_NORMAL)
        scale = above < LEAST_NORMAL && below < LEAST_NORMAL ? 1.0f : LEAST_NORMAL;
    float zero_point = divide(below, scale);
    data.scales[channel] = scale;
    if (data.zero_points)
        data.zero_points[channel] = flip ? 0 : (u8)round_to_integer(MIN(zero_point, 255.0f));
}
