/* Random products against the reference, and against themselves under other parameters. */
#include "matmul.h"

static const riffle_type out_types[] = {RIFFLE_F32, RIFFLE_I8, RIFFLE_I64, RIFFLE_U8, RIFFLE_I32};

/* A device compiles a program for each type of result, so slow ones try only the first three. */
static riffle_type random_out_type(void)
{
    return out_types[random_below(on_cpu || effort > 10 ? LENGTH_OF(out_types) : 3)];
}

/* Often next to a multiple of a vector, a strip, a panel or a slab. */
static size_t random_length(size_t limit)
{
    static const size_t units[] = {4, 16, 64, 512, 2048};
    size_t unit = PICK(units), length = 1 + random_below(1 + random_below(limit));
    return unit < limit && random_below(2) ? (length / unit + 1) * unit + random_below(3) - 1
                                           : length;
}

static const char *random_cpu_parameters(void)
{
    static char text[160];
    CHECK_OK(riffle_set_threads(1 + (int)random_below(6)));
    snprintf(text, sizeof text,
             "thread_products=1 tile_rows=%zu tile_columns=%zu run_columns=%zu in_place=%zu "
             "dot_product=%zu",
             random_length(40), random_length(200), random_length(200), random_below(2),
             random_below(2));
    return text;
}

static void try_product(size_t rows, size_t columns, size_t depth, riffle_type out_type,
                        bool integers, const char *device_parameters)
{
    product made;
    make_product(&made, rows, columns, depth, out_type, integers);
    void *first = NULL;
    for (int round = 0; round < (on_cpu ? 4 : 2); round++) {
        const char *parameters = !round   ? NULL
                                 : on_cpu ? random_cpu_parameters()
                                          : device_parameters;
        describe_case("%zu x %zu x %zu, %s and %s to %s, round %d, %s", rows, columns, depth,
                      riffle_type_name(made.a.type), riffle_type_name(made.b.type),
                      riffle_type_name(out_type), round, parameters ? parameters : "");
        void *result = multiply(&made, round % 2, parameters);
        if (!first) check_product(&made, first = result);
        CHECK(memcmp(first, result, rows * columns * riffle_type_bytes(out_type)) == 0);
    }
    release_arrays();
}

static void try_products(size_t count, size_t most_rows, size_t most_columns, size_t most_depth)
{
    for (size_t i = 0; i < count; i++) {
        bool integers = i % 3;
        try_product(random_length(most_rows), random_length(most_columns),
                    random_length(most_depth), integers ? random_out_type() : RIFFLE_F32, integers,
                    NULL);
    }
}

TEST(matmul_of_any_small_shape)
{
    if (effort > 1)
        try_products((on_cpu ? 4 : 1) * effort, 30, 150, 150);
    else
        try_products(12, 8, 20, 70);
}

TEST(matmul_across_slabs)
{
    if (effort > 1) try_products(effort / 2, 14, 100, 4200);
    try_product(2, 3, 1030, RIFFLE_F32, false, NULL);
    try_product(2, 3, 2051, RIFFLE_F32, true, NULL);
}

TEST(matmul_across_tiles)
{
    if (effort < 10) skip_test("too slow for a simulator, whose small blocks cross tiles anyway");
    try_products(effort / 10, 450, 1200, 20);
    try_products(effort / 10, 3, 9000, 100);
}

TEST(matmul_of_few_columns) { try_products(2 + effort, 10 + 2 * effort, 28, 20 + 25 * effort); }

TEST(matmul_of_two_vectors)
{
    for (size_t i = 0; i < 1 + effort / (on_cpu ? 4 : 50); i++)
        try_product(1, 1, 500 + random_length(300 * effort), RIFFLE_F32, false, NULL);
}

TEST(matmul_of_empty_axes)
{
    for (int axis = 0; axis < 3; axis++) {
        try_product(axis == 0 ? 0 : 3, axis == 1 ? 0 : 17, axis == 2 ? 0 : 5, RIFFLE_F32, false,
                    NULL);
        try_product(axis == 0 ? 0 : 3, axis == 1 ? 0 : 17, axis == 2 ? 0 : 5, RIFFLE_I8, true,
                    NULL);
    }
}

TEST(matmul_widens_sums_that_pass_32_bits)
{
    if (effort < 10) skip_test("too slow for a simulator");
    static const size_t depths[] = {32768, 32769, 33026, 66052, 140001};
    for (size_t i = 0; i < effort / 4; i++) {
        size_t depth = PICK(depths);
        riffle_type type = random_out_type();
        if (type == RIFFLE_I32) depth = RIFFLE_MATMUL_I32_DEPTH;
        try_product(1 + random_below(2), i % 8 ? 1 + random_below(3) : 18, depth, type, true, NULL);
    }
}

TEST(matmul_in_blocks_of_many_threads)
{
    if (on_cpu) skip_test("the CPU has no blocks");
    const char *parameters =
        "block_size=64 threads_across=16 rows_per_thread=8 columns_per_thread=4";
    for (size_t i = 0; i < 1 + effort / 10; i++) {
        try_product(33 + random_below(effort), 65 + random_below(effort), 70, RIFFLE_F32, true,
                    parameters);
        if (effort > 1) try_product(70, 130, random_length(1100), RIFFLE_F32, false, parameters);
    }
}
