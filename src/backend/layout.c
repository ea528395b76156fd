#include "backend/layout.h"

#include "backend/fused.h"
#include "backend/sorted.h"
#include "backend/user.h"

static void visit_copy(void *description, riffle_visitor *visitor)
{
    riffle_copy_job *job = description;
    CLEAR_PADDING(job->rank, job->shape);
    VISIT_ADDRESSES(visitor, &job->from, &job->to);
}

static void visit_merge(void *description, riffle_visitor *visitor)
{
    riffle_merge_job *job = description;
    CLEAR_PADDING(job->listed, &job->order);
    CLEAR_PADDING(job->order.descending, &job->order.flip);
    CLEAR_PADDING(job->indices, &job->value_bytes);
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
    for (size_t c = 0; c < job->column_count; c++) {
        CLEAR_PADDING(columns[c].order.descending, &columns[c].order.flip);
        VISIT_ADDRESSES(visitor, &columns[c].keys);
    }
    VISIT_ADDRESSES(visitor, &job->offsets, &job->values, &job->out_keys, &job->out_values,
                    &job->indices);
}

static void visit_quantize(void *description, riffle_visitor *visitor)
{
    riffle_quantize_job *job = description;
    CLEAR_PADDING(job->code, &job->x);
    CLEAR_PADDING(job->is_signed, &job->count);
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

static void visit_matmul(void *description, riffle_visitor *visitor)
{
    riffle_matmul_job *job = description;
    CLEAR_PADDING(job->b_layout, job->channels);
    CLEAR_PADDING(job->only_packs, job + 1);
    VISIT_ADDRESSES(visitor, &job->a, &job->b, &job->bias, &job->out);
    for (size_t side = 0; side < RIFFLE_MATMUL_SIDES; side++) {
        CLEAR_PADDING(job->channels[side].spread, &job->channels[side] + 1);
        VISIT_ADDRESSES(visitor, &job->channels[side].scales, &job->channels[side].zero_points);
    }
}

static void visit_user(void *description, riffle_visitor *visitor)
{
    riffle_user_job *job = description;
    riffle_user_array *arrays =
        visitor->list(visitor, job->arrays, job->array_count * sizeof *arrays);
    job->arrays = arrays;
    for (size_t a = 0; a < job->array_count; a++)
        VISIT_ADDRESSES(visitor, &arrays[a].address);
    job->name = visitor->list(visitor, job->name, strlen(job->name) + 1);
    job->source = visitor->list(visitor, job->source, strlen(job->source) + 1);
}

static void visit_fused(void *description, riffle_visitor *visitor)
{
    riffle_fused_job *job = description;
    riffle_sweep_job *sweeps =
        visitor->list(visitor, job->sweeps, job->sweep_count * sizeof *sweeps);
    job->sweeps = sweeps;
    for (size_t s = 0; s < job->sweep_count; s++)
        visit_sweep(&sweeps[s], visitor);
    visit_matmul(&job->product, visitor);
    VISIT_ADDRESSES(visitor, &job->best, &job->indices);
}

static const riffle_layout matmul = {sizeof(riffle_matmul_job), visit_matmul},
                           user = {sizeof(riffle_user_job), visit_user},
                           fused = {sizeof(riffle_fused_job), visit_fused};
static const riffle_layout copy = {sizeof(riffle_copy_job), visit_copy},
                           merge = {sizeof(riffle_merge_job), visit_merge},
                           sort = {sizeof(riffle_sort_job), visit_sort},
                           quantize = {sizeof(riffle_quantize_job), visit_quantize},
                           sweep = {sizeof(riffle_sweep_job), visit_sweep};

const riffle_layout *const riffle_layouts[RIFFLE_OP_COUNT] = {
    [RIFFLE_OP_COPY] = &copy,
    [RIFFLE_OP_MERGE] = &merge,
    [RIFFLE_OP_SORT] = &sort,
    [RIFFLE_OP_TOP_K] = &sort,
    [RIFFLE_OP_SEARCH] = &riffle_search_layout,
    [RIFFLE_OP_SETS] = &riffle_sets_layout,
    [RIFFLE_OP_JOIN] = &riffle_join_layout,
    [RIFFLE_OP_RUNS] = &riffle_runs_layout,
    [RIFFLE_OP_COMPARE_SORT] = &riffle_compare_sort_layout,
    [RIFFLE_OP_CALIBRATE] = &quantize,
    [RIFFLE_OP_QUANTIZE] = &quantize,
    [RIFFLE_OP_DEQUANTIZE] = &quantize,
    [RIFFLE_OP_ELEMENTWISE] = &sweep,
    [RIFFLE_OP_REDUCE] = &sweep,
    [RIFFLE_OP_SCAN] = &sweep,
    [RIFFLE_OP_SELECT] = &sweep,
    [RIFFLE_OP_TAKE] = &sweep,
    [RIFFLE_OP_HISTOGRAM] = &sweep,
    [RIFFLE_OP_MATMUL] = &matmul,
    [RIFFLE_OP_USER] = &user,
    [RIFFLE_OP_FUSED] = &fused,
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
    return self->room && !bytes ? NULL : place;
}

static const char *copy_text(riffle_visitor *visitor, const char *text)
{
    return text ? visitor->list(visitor, text, strlen(text) + 1) : NULL;
}

size_t riffle_operation_bytes(const riffle_operation *operation)
{
    const riffle_layout *layout = riffle_layouts[operation->code];
    copier measurer = {
        {ignore_address, copy_list}, NULL, round_up(layout->bytes, sizeof(uint64_t))};
    /* Visiting writes each list's address back, unchanged. */
    layout->visit((void *)operation->job, &measurer.base);
    copy_text(&measurer.base, operation->overrides);
    return measurer.bytes;
}

riffle_operation riffle_copy_operation(void *room, const riffle_operation *operation)
{
    const riffle_layout *layout = riffle_layouts[operation->code];
    copier writer = {{ignore_address, copy_list}, room, round_up(layout->bytes, sizeof(uint64_t))};
    riffle_operation own = *operation;
    own.job = memcpy(room, operation->job, layout->bytes);
    layout->visit(room, &writer.base);
    own.overrides = copy_text(&writer.base, operation->overrides);
    return own;
}
