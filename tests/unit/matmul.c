/* The ways into a matrix product that bypass its output: tiles on the CPU, and a device's epilogue.
 */
#include "unit.h"

#include "backend/cpu/matmul.h"
#include "backend/gpu/generate.h"
#include "backend/gpu/matmul.h"
#include "graph/stream.h"
#include "tensor/storage.h"

#include <stdatomic.h>

enum { MOST_LINES = 700, DEPTH = 5, MOST_WORKERS = 6 };

static int8_t a[MOST_LINES][DEPTH], b[MOST_LINES][DEPTH];

static int fill_operands(void **state)
{
    (void)state;
    for (size_t line = 0; line < MOST_LINES; line++) {
        for (size_t k = 0; k < DEPTH; k++) {
            a[line][k] = (int8_t)((line + 1) * (k + 3) % 251 - 125);
            b[line][k] = (int8_t)((line * line + 7 * k) % 241 - 120);
        }
    }
    return 0;
}

static int32_t expected_at(size_t row, size_t column)
{
    int32_t sum = 0;
    for (size_t k = 0; k < DEPTH; k++)
        sum += a[row][k] * b[column][k];
    return sum;
}

static riffle_matmul_job describe(size_t rows, size_t columns, riffle_device *device,
                                  const char *parameters, riffle_plan *plan)
{
    riffle_matmul_job job = {rows,
                             columns,
                             DEPTH,
                             {a},
                             {b},
                             .a_type = RIFFLE_I8,
                             .b_type = RIFFLE_I8,
                             .out_type = RIFFLE_I32};
    riffle_operation operation = {"matmul", RIFFLE_OP_MATMUL, {1, rows}, parameters, &job};
    assert_ok(riffle_plan_operation(device, &operation, plan));
    return job;
}

/* Threads only count, because cmocka's checks are for the main one. */
typedef struct tally {
    size_t workers;
    size_t next_column[MOST_WORKERS][MOST_LINES];
    unsigned char visits[MOST_LINES][MOST_LINES];
    atomic_size_t faults;
} tally;

static void count_tile(void *context, size_t worker, size_t first_row, size_t first_column,
                       size_t rows, size_t columns, void *tile, size_t stride)
{
    tally *seen = context;
    size_t faults = worker >= seen->workers;
    for (size_t row = first_row; !faults && row < first_row + rows; row++) {
        const int32_t *sums = (const int32_t *)((char *)tile + (row - first_row) * stride);
        faults += first_column < seen->next_column[worker][row];
        seen->next_column[worker][row] = first_column + columns;
        for (size_t i = 0; i < columns; i++) {
            faults += sums[i] != expected_at(row, first_column + i);
            seen->visits[row][first_column + i]++;
        }
    }
    atomic_fetch_add(&seen->faults, faults);
}

UNIT_TEST(a_consumer_gets_each_result_once_with_columns_rising)
{
    static const size_t shapes[][2] = {{1, 700}, {700, 1}, {650, 7}, {100, 333}, {13, 13}};
    static const char *const parameters[] = {"thread_products=1",
                                             "thread_products=1 tile_rows=5 tile_columns=64"};
    riffle_device *cpu;
    assert_ok(riffle_device_find("cpu", &cpu));
    for (size_t round = 0; round < COUNT_OF(shapes) * MOST_WORKERS; round++) {
        const size_t *shape = shapes[round / MOST_WORKERS];
        assert_ok(riffle_set_threads(1 + (int)(round % MOST_WORKERS)));
        riffle_plan plan;
        riffle_matmul_job job = describe(shape[0], shape[1], cpu, parameters[round % 2], &plan);
        tally *seen = test_calloc(1, sizeof *seen);
        seen->workers = plan.tiles;
        riffle_address scratch = {aligned_alloc(CACHE_LINE, plan.scratch_bytes)};
        assert_ok(riffle_cpu_matmul_tiles(&job, &plan, scratch, count_tile, seen));
        assert_int_equal(atomic_load(&seen->faults), 0);
        for (size_t i = 0; i < job.rows * job.columns; i++)
            assert_int_equal(seen->visits[i / job.columns][i % job.columns], 1);
        free(scratch.memory);
        test_free(seen);
    }
}

static riffle_address upload(riffle_device *device, riffle_view host, riffle_tensor **tensor)
{
    assert_ok(riffle_tensor_create(device, host, tensor));
    riffle_view view = riffle_tensor_view(*tensor);
    assert_ok(riffle_upload(host, view));
    return riffle_advance(riffle_storage_address(view.storage), view.offset);
}

UNIT_TEST(an_epilogue_runs_once_for_each_result_in_its_columns)
{
    enum { ROWS = 19, FIRST = 256, COLUMNS = 300 };
    static int32_t totals[ROWS][MOST_LINES];
    riffle_device *device;
    riffle_stream *stream;
    riffle_tensor *tensors[3];
    assert_ok(riffle_device_find("opencl", &device));
    assert_ok(riffle_stream_create(device, &stream));
    riffle_plan plan;
    riffle_matmul_job job = describe(ROWS, MOST_LINES, device, NULL, &plan);
    job.a = upload(device, riffle_view_1d(RIFFLE_I8, a, sizeof a), &tensors[0]);
    job.b = upload(device, riffle_view_1d(RIFFLE_I8, b, sizeof b), &tensors[1]);
    riffle_view host = riffle_view_1d(RIFFLE_I32, totals, sizeof totals / sizeof(int32_t));
    riffle_arguments arguments = {0};
    riffle_pass_address(&arguments, upload(device, host, &tensors[2]));
    riffle_pass_number(&arguments, MOST_LINES);
    riffle_source source = {"#define EPILOGUE_PARAMETERS , BUFFER(totals), u64 width\n"
                            "#define EPILOGUE(row, column, value) "
                            "POINTER(int, totals)[row * width + column] += 2 * value + 1\n"};
    riffle_matmul_epilogue epilogue = {&source, &arguments};

    riffle_queue_enter(stream->queue);
    riffle_status status = riffle_gpu_matmul_columns((riffle_gpu_queue *)stream->queue, &job, &plan,
                                                     FIRST, COLUMNS, &epilogue);
    riffle_queue_leave(stream->queue);
    assert_ok(status);
    assert_ok(riffle_stream_synchronize(stream));
    assert_ok(riffle_download(riffle_tensor_view(tensors[2]), host));
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < MOST_LINES; column++)
            assert_int_equal(totals[row][column],
                             column - FIRST < COLUMNS ? 2 * expected_at(row, column) + 1 : 0);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        riffle_tensor_destroy(tensors[i]);
    riffle_stream_destroy(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_consumer_gets_each_result_once_with_columns_rising),
        cmocka_unit_test(an_epilogue_runs_once_for_each_result_in_its_columns),
    };
    return cmocka_run_group_tests(tests, fill_operands, NULL);
}
