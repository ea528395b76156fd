/* Matrix products, in the terms of backend/matmul.h. A block computes one tile of the result. At
 * each step it brings MM_STEP words of the tile's rows and columns into local memory, and each
 * thread multiplies ITEMS of those rows by MM_ITEMS_ACROSS of the columns. Bytes are made signed on
 * the way, for the dot product.
 *
 * Generated code may come before this file and run inside the kernel, hence the prefixes. */

#define MM_DOWN (BLOCK_SIZE / MM_ACROSS)
#define MM_ROWS (MM_DOWN * ITEMS)
#define MM_COLUMNS (MM_ACROSS * MM_ITEMS_ACROSS)
#define MM_LINES (MM_ROWS + MM_COLUMNS)
/* Odd, so that the words of one line fall into different banks. */
#define MM_PITCH (MM_LINES | 1)

#define MM_LAYOUT(side) ((int)(side)&3)
#define MM_SPREAD(side) ((int)(side) >> 2 & 3)
#define MM_FLIP(side) ((int)(side)&0x80)
enum { MM_WHOLE, MM_INTERLEAVED, MM_PACKED };
enum { MM_FOR_ALL, MM_FOR_EACH_ROW, MM_FOR_EACH_COLUMN };

#define MM_TOP_BITS 0x80808080u
#define MM_INFINITY_BITS 0x7F800000u

#define MM_PARAMETERS                                                                          \
    BUFFER(mm_a), BUFFER(mm_b), BUFFER(mm_bias), BUFFER(mm_out), u64 mm_rows, u64 mm_columns,  \
        u64 mm_depth, u64 mm_begin, u64 mm_end, u64 mm_a_side, u64 mm_b_side, u64 mm_out_side, \
        BUFFER(mm_a_scales), BUFFER(mm_a_zeros), BUFFER(mm_b_scales), BUFFER(mm_b_zeros),      \
        BUFFER(mm_out_scales), BUFFER(mm_out_zeros), BUFFER(mm_a_faults), BUFFER(mm_b_faults), \
        BUFFER(mm_out_faults), BUFFER(mm_bias_faults)

#ifndef EPILOGUE
#define EPILOGUE_PARAMETERS
#define EPILOGUE(row, column, value) POINTER(MM_RESULT, mm_out)[(row)*mm_columns + (column)] = value
#define MM_STORES
#endif

#if MM_INTEGERS
typedef int mm_sum;
typedef i64 mm_total;
#define MM_WORDS ((mm_depth + 3) / 4)
#else
typedef float mm_sum;
typedef float mm_total;
#define MM_WORDS mm_depth
#endif

FUNCTION mm_sum mm_multiply_add(u32 a, u32 b, mm_sum sum)
{
#if !MM_INTEGERS
    return fma(BITS_FLOAT(a), BITS_FLOAT(b), sum);
#elif !defined(__OPENCL_VERSION__) && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 610)
    return __dp4a((int)a, (int)b, sum);
#elif defined(cl_khr_integer_dot_product) && \
    defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_ss_int(a, b);
#else
    return sum + (i8)a * (i8)b + (i8)(a >> 8) * (i8)(b >> 8) + (i8)(a >> 16) * (i8)(b >> 16) +
           (i8)(a >> 24) * (i8)(b >> 24);
#endif
}

typedef struct {
    GLOBAL const u8 *data;
    u64 lines, depth, words;
    int side;
    bool is_aligned; /* every whole line starts a word */
} mm_operand;

#define MM_OPERAND(name, lines)                                         \
    {                                                                   \
        POINTER(u8, name), lines, mm_depth, MM_WORDS, (int)name##_side, \
            (name##_offset | mm_depth) % 4 == 0                         \
    }

FUNCTION u64 mm_packed_index(mm_operand from, u64 line, u64 word)
{
    u64 slab = word / MM_SLAB * MM_SLAB, strip = line / MM_STRIP * MM_STRIP;
    return slab * ((from.lines + MM_STRIP - 1) / MM_STRIP * MM_STRIP) +
           strip * MIN(from.words - slab, (u64)MM_SLAB) + (word - slab) * MM_STRIP + (line - strip);
}

/* Zero wherever it is outside the operand. */
FUNCTION u32 mm_read(mm_operand from, u64 line, u64 word)
{
    if (line >= from.lines || word >= from.words) return 0;
    GLOBAL const u32 *words = (GLOBAL const u32 *)from.data;
    int layout = MM_LAYOUT(from.side);
#if MM_INTEGERS
    int count = (int)MIN(from.depth - 4 * word, (u64)4);
    u32 bytes = 0;
    if (layout == MM_PACKED)
        bytes = words[mm_packed_index(from, line, word)];
    else if (layout == MM_WHOLE && from.is_aligned)
        bytes = words[line * from.words + word];
    else
        for (int i = 0; i < count; i++)
            bytes |= (u32)from.data[layout == MM_WHOLE ? line * from.depth + 4 * word + i
                                                       : (4 * word + i) * from.lines + line]
                     << 8 * i;
    if (layout == MM_PACKED || !MM_FLIP(from.side)) bytes ^= MM_TOP_BITS;
    return bytes & 0xFFFFFFFFu >> (32 - 8 * count);
#else
    return words[layout == MM_PACKED  ? mm_packed_index(from, line, word)
                 : layout == MM_WHOLE ? line * from.words + word
                                      : word * from.lines + line];
#endif
}

/* Neighbouring threads read neighbouring memory. */
FUNCTION void mm_stage(mm_operand from, u64 first_line, int lines, u64 first_word, LOCAL u32 *to)
{
    bool whole = MM_LAYOUT(from.side) == MM_WHOLE;
    for (int i = THREAD_ID; i < lines * MM_STEP; i += BLOCK_SIZE) {
        int line = whole ? i / MM_STEP : i % lines, word = whole ? i % MM_STEP : i / lines;
        to[word * MM_PITCH + line] = mm_read(from, first_line + line, first_word + word);
    }
}

#define MM_EACH_ITEM(down, across)           \
    UNROLLED                                 \
    for (int down = 0; down < ITEMS; down++) \
        UNROLLED                             \
    for (int across = 0; across < MM_ITEMS_ACROSS; across++)
#define MM_ROW(down) (THREAD_ID / MM_ACROSS + (down)*MM_DOWN)
#define MM_COLUMN(across) (THREAD_ID % MM_ACROSS + (across)*MM_ACROSS)

/* `line_sums` gets the sum of each row and then of each column. */
FUNCTION void mm_accumulate(mm_operand a, mm_operand b, u64 row, u64 column, LOCAL u32 *staged,
                            LOCAL mm_total *line_sums, mm_total *totals)
{
    mm_sum sums[ITEMS * MM_ITEMS_ACROSS];
    MM_EACH_ITEM(i, j) totals[i * MM_ITEMS_ACROSS + j] = sums[i * MM_ITEMS_ACROSS + j] = 0;
    for (int line = THREAD_ID; line < MM_LINES; line += BLOCK_SIZE)
        line_sums[line] = 0;
    for (u64 first = 0; first < a.words; first += MM_STEP) {
        mm_stage(a, row, MM_ROWS, first, staged);
        mm_stage(b, column, MM_COLUMNS, first, staged + MM_ROWS);
        BARRIER();
        for (int word = 0; word < MM_STEP; word++) {
            LOCAL const u32 *words = staged + word * MM_PITCH;
            MM_EACH_ITEM(i, j)
            sums[i * MM_ITEMS_ACROSS + j] = mm_multiply_add(
                words[MM_ROW(i)], words[MM_ROWS + MM_COLUMN(j)], sums[i * MM_ITEMS_ACROSS + j]);
        }
#if MM_INTEGERS
        for (int line = THREAD_ID; line < MM_LINES; line += BLOCK_SIZE) {
            int sum = 0;
            for (int word = 0; word < MM_STEP; word++)
                sum = mm_multiply_add(staged[word * MM_PITCH + line], 0x01010101u, sum);
            line_sums[line] += sum;
        }
#endif
        if ((first + MM_STEP) % MM_SLAB == 0 || first + MM_STEP >= a.words) {
            MM_EACH_ITEM(i, j)
            {
                totals[i * MM_ITEMS_ACROSS + j] += sums[i * MM_ITEMS_ACROSS + j];
                sums[i * MM_ITEMS_ACROSS + j] = 0;
            }
        }
        BARRIER();
    }
    BARRIER();
}

#if MM_INTEGERS

typedef struct {
    GLOBAL const float *scales; /* may be null, as may the others */
    GLOBAL const u8 *zero_points;
    GLOBAL u32 *faults;
    int side;
} mm_channels;

#define MM_CHANNELS(name)                                                         \
    {                                                                             \
        POINTER_OR_NULL(float, name##_scales), POINTER_OR_NULL(u8, name##_zeros), \
            POINTER_OR_NULL(u32, name##_faults), (int)name##_side                 \
    }

FUNCTION u64 mm_channel(mm_channels of, u64 row, u64 column)
{
    int spread = MM_SPREAD(of.side);
    return spread == MM_FOR_ALL ? 0 : spread == MM_FOR_EACH_ROW ? row : column;
}

/* As if the data were signed. */
FUNCTION int mm_zero_point(mm_channels of, u64 row, u64 column)
{
    return ((of.zero_points ? of.zero_points[mm_channel(of, row, column)] : 0) ^ MM_FLIP(of.side)) -
           128;
}

FUNCTION void mm_check_scale(mm_channels of, u64 row, u64 column)
{
    u64 channel = mm_channel(of, row, column);
    if (of.scales && FLOAT_BITS(of.scales[channel]) - 1 >= MM_INFINITY_BITS - 1)
        report_index(of.faults, channel);
}

#if MM_SCALES
FUNCTION float mm_scale(mm_channels of, u64 row, u64 column)
{
    return of.scales ? of.scales[mm_channel(of, row, column)] : 1.0f;
}
#endif

#if MM_QUANTIZES
/* As `convert` in quantize.cl. */
FUNCTION MM_RESULT mm_quantize(float x, mm_channels of, u64 row, u64 column)
{
    int zero_point = mm_zero_point(of, row, column) + 128;
    float steps = divide(x, mm_scale(of, row, column)), rounder = 12582912.0f;
    steps = MAX(steps, (float)-zero_point);
    steps = (MIN(steps, (float)(255 - zero_point)) + rounder) - rounder;
    return (MM_RESULT)((int)steps + zero_point - MM_FLIP(of.side));
}
#endif

#endif

KERNEL mm_multiply(MM_PARAMETERS EPILOGUE_PARAMETERS)
{
    LOCAL_ARRAY u32 mm_staged[MM_STEP * MM_PITCH];
    LOCAL_ARRAY mm_total mm_line_sums[MM_LINES];
    /* Blocks that start together share columns, since b is usually the larger side. */
    u64 mm_blocks_down = (mm_rows + MM_ROWS - 1) / MM_ROWS;
    u64 mm_top = GROUP_ID % mm_blocks_down * MM_ROWS,
        mm_left = mm_begin + GROUP_ID / mm_blocks_down * MM_COLUMNS;
    mm_operand mm_a = MM_OPERAND(mm_a, mm_rows), mm_b = MM_OPERAND(mm_b, mm_columns);
    mm_total mm_totals[ITEMS * MM_ITEMS_ACROSS];
    mm_accumulate(mm_a, mm_b, mm_top, mm_left, mm_staged, mm_line_sums, mm_totals);

#if MM_INTEGERS
    mm_channels mm_of_a = MM_CHANNELS(mm_a), mm_of_b = MM_CHANNELS(mm_b),
                mm_of_out = MM_CHANNELS(mm_out);
    for (int i = THREAD_ID; i < MAX(MM_ROWS, MM_COLUMNS); i += BLOCK_SIZE) {
        u64 row = MIN(mm_top + i, mm_rows - 1), column = MIN(mm_left + i, mm_end - 1);
        mm_check_scale(mm_of_a, row, column);
        mm_check_scale(mm_of_b, row, column);
        mm_check_scale(mm_of_out, row, column);
        if (mm_bias_faults_base &&
            (POINTER(u32, mm_bias)[column] & MM_INFINITY_BITS) == MM_INFINITY_BITS)
            report_index(POINTER(u32, mm_bias_faults), column);
    }
#endif

    /* Not unrolled, because an epilogue may be long. */
    for (int mm_item = 0; mm_item < ITEMS * MM_ITEMS_ACROSS; mm_item++) {
        int mm_down = MM_ROW(mm_item / MM_ITEMS_ACROSS),
            mm_across = MM_COLUMN(mm_item % MM_ITEMS_ACROSS);
        u64 mm_row = mm_top + mm_down, mm_column = mm_left + mm_across;
        if (mm_row >= mm_rows || mm_column >= mm_end) continue;
        mm_total mm_exact = mm_totals[mm_item];
#if MM_INTEGERS
        i64 mm_b_zero = mm_zero_point(mm_of_b, mm_row, mm_column);
        mm_exact -= mm_b_zero * mm_line_sums[mm_down] +
                    mm_zero_point(mm_of_a, mm_row, mm_column) *
                        (mm_line_sums[MM_ROWS + mm_across] - mm_b_zero * (i64)mm_depth);
#endif
#if MM_SCALES
        float mm_real = (float)mm_exact;
#if MM_INTEGERS
        mm_real =
            mm_real * mm_scale(mm_of_a, mm_row, mm_column) * mm_scale(mm_of_b, mm_row, mm_column);
#endif
        mm_real += mm_bias_base ? POINTER(float, mm_bias)[mm_column] : 0.0f;
#endif
#if MM_QUANTIZES
        MM_RESULT mm_value = mm_quantize(mm_real, mm_of_out, mm_row, mm_column);
#elif MM_SCALES
        MM_RESULT mm_value = mm_real;
#else
        MM_RESULT mm_value = (MM_RESULT)mm_exact;
#endif
        EPILOGUE(mm_row, mm_column, mm_value);
    }
}

#ifdef MM_STORES
/* The host sets mm_end to the number of threads. */
KERNEL mm_pack(MM_PARAMETERS)
{
    mm_operand b = MM_OPERAND(mm_b, mm_columns);
    u64 lines = (mm_columns + MM_STRIP - 1) / MM_STRIP * MM_STRIP;
    for (u64 i = GROUP_ID * BLOCK_SIZE + THREAD_ID; i < lines * b.words; i += mm_end)
        POINTER(u32, mm_out)
    [mm_packed_index(b, i % lines, i / lines)] =
        mm_read(b, i % lines, i / lines) ^ (MM_INTEGERS ? MM_TOP_BITS : 0);
}
#endif
