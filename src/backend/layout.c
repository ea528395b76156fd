#include "backend/layout.h"

#include "backend/program.h"

static void visit_copy(void *description, riffle_visitor *visitor)
{
    riffle_copy_job *job = description;
    VISIT_ADDRESSES(visitor, &job->from, &job->to);
}

static void visit_merge(void *description, riffle_visitor *visitor)
{
    riffle_merge_job *job = description;
    riffle_run *runs = visitor->list(visitor, job->runs, job->run_count * sizeof *runs);
    job->runs = runs;
    for (size_t r = 0; r <= job->run_count; r++) {
        riffle_run *run = r < job->run_count ? &runs[r] : &job->out;
        VISIT_ADDRESSES(visitor, &run->keys, &run->values, &run->length);
    }
}

static void visit_sort(void *description, riffle_visitor *visitor)
{
    riffle_sort_job *job = description;
    riffle_sort_column *columns =
        visitor->list(visitor, job->columns, job->column_count * sizeof *columns);
    job->columns = columns;
    for (size_t c = 0; c < job->column_count; c++)
        VISIT_ADDRESSES(visitor, &columns[c].keys);
    VISIT_ADDRESSES(visitor, &job->offsets, &job->values, &job->out_keys, &job->out_values,
                    &job->indices);
}

static void visit_quantize(void *description, riffle_visitor *visitor)
{
    riffle_quantize_job *job = description;
    VISIT_ADDRESSES(visitor, &job->x, &job->q, &job->scales, &job->zero_points);
}

static void visit_sweep(void *description, riffle_visitor *visitor)
{
    riffle_sweep_job *job = description;
    riffle_program *program = &job->program;
    program->steps =
        visitor->list(visitor, program->steps, program->step_count * sizeof *program->steps);
    program->arrays =
        visitor->list(visitor, program->arrays, program->array_count * sizeof *program->arrays);
    for (size_t a = 0; a < program->array_count; a++)
        VISIT_ADDRESSES(visitor, &program->arrays[a].address);
    VISIT_ADDRESSES(visitor, &program->length, &job->out, &job->items, &job->out_length,
                    &job->fill);
}

static const riffle_layout copy = {sizeof(riffle_copy_job), visit_copy},
                           merge = {sizeof(riffle_merge_job), visit_merge},
                           sort = {sizeof(riffle_sort_job), visit_sort},
                           quantize = {sizeof(riffle_quantize_job), visit_quantize},
                           sweep = {sizeof(riffle_sweep_job), visit_sweep};

const riffle_layout *const riffle_layouts[RIFFLE_OP_COUNT] = {
    [RIFFLE_OP_COPY] = &copy,           [RIFFLE_OP_MERGE] = &merge,
    [RIFFLE_OP_SORT] = &sort,           [RIFFLE_OP_TOP_K] = &sort,
    [RIFFLE_OP_CALIBRATE] = &quantize,  [RIFFLE_OP_QUANTIZE] = &quantize,
    [RIFFLE_OP_DEQUANTIZE] = &quantize, [RIFFLE_OP_ELEMENTWISE] = &sweep,
    [RIFFLE_OP_REDUCE] = &sweep,        [RIFFLE_OP_SCAN] = &sweep,
    [RIFFLE_OP_SELECT] = &sweep,        [RIFFLE_OP_TAKE] = &sweep,
    [RIFFLE_OP_HISTOGRAM] = &sweep,
};

/* With no room it only measures. */
typedef struct copier {
    riffle_visitor base;
    char *room;
    size_t bytes;
} copier;

static void ignore_address(riffle_visitor *self, riffle_address *address)
{
    (void)self, (void)address;
}

static void *copy_list(riffle_visitor *base, const void *items, size_t bytes)
{
    copier *self = (copier *)base;
    void *place =
        self->room && bytes ? memcpy(self->room + self->bytes, items, bytes) : (void *)items;
    self->bytes += round_up(bytes, sizeof(uint64_t));
    return bytes ? place : NULL;
}

size_t riffle_job_bytes(riffle_opcode code, const void *job)
{
    const riffle_layout *layout = riffle_layouts[code];
    copier measurer = {{ignore_address, copy_list}, NULL, layout->bytes};
    /* Visiting writes each list's address back, unchanged. */
    layout->visit((void *)job, &measurer.base);
    return measurer.bytes;
}

void riffle_copy_job_to(void *room, riffle_opcode code, const void *job)
{
    const riffle_layout *layout = riffle_layouts[code];
    copier writer = {{ignore_address, copy_list}, room, layout->bytes};
    layout->visit(memcpy(room, job, layout->bytes), &writer.base);
}
