#include "backend/compare_sort.h"

#include "backend/scratch.h"

enum { ENTRY_BYTES = 2 * sizeof(uint64_t) };

size_t riffle_compare_sort_count(const riffle_compare_sort_job *job)
{
    return job->merges ? job->merge.rows * job->merge.out.capacity : job->sort.count;
}

riffle_list riffle_merged_list(const riffle_merge_job *job, const riffle_run *run)
{
    riffle_list list = {run->keys, run->length, run->capacity};
    if (run->input == RIFFLE_NO_INPUT) return list;
    riffle_checked_input input = riffle_merge_input(job, run->input);
    list.name = input.argument;
    list.position = input.position;
    return list;
}

/* The second list of entries also holds a column on its way back to where it came from. */
static size_t entry_room(const riffle_sort_job *job)
{
    size_t keys =
        riffle_same_address(job->columns->keys, job->out_keys) ? job->columns->order.bytes : 0;
    size_t values = riffle_same_address(job->values, job->out_values) ? job->value_bytes : 0;
    return job->count * max_size(max_size(keys, values), ENTRY_BYTES);
}

size_t riffle_compare_sort_scratch(const riffle_compare_sort_job *job)
{
    riffle_address rest = {0};
    if (job->merges) {
        riffle_carve_spare(&job->merge, &rest);
    } else {
        riffle_carve(&rest, job->sort.count * ENTRY_BYTES);
        riffle_carve(&rest, entry_room(&job->sort));
    }
    return rest.offset;
}

static riffle_status take_step(const riffle_compare_steps *steps, riffle_sort_action action,
                               riffle_address entries, riffle_address from, riffle_address to,
                               size_t size)
{
    return steps->sort_step(steps->context, &(riffle_sort_step){action, entries, from, to, size});
}

static riffle_status gather(const riffle_compare_steps *steps, const riffle_address lists[2],
                            riffle_address from, riffle_address to, size_t bytes)
{
    if (!to.memory) return RIFFLE_OK;
    if (!riffle_same_address(from, to))
        return take_step(steps, RIFFLE_GATHER_ITEMS, lists[0], from, to, bytes);
    TRY(take_step(steps, RIFFLE_GATHER_ITEMS, lists[0], from, lists[1], bytes));
    return take_step(steps, RIFFLE_GATHER_ITEMS, (riffle_address){0}, lists[1], to, bytes);
}

static riffle_status sort(const riffle_sort_job *job, const riffle_compare_steps *steps,
                          riffle_address scratch)
{
    const riffle_address none = {0}, first = riffle_carve(&scratch, job->count * ENTRY_BYTES);
    const riffle_address lists[] = {first, scratch};
    size_t passes = job->length > 1 ? floor_log2(job->length - 1) + 1 : 0;
    TRY(take_step(steps, RIFFLE_MAKE_ENTRIES, lists[passes % 2], none, none, 0));
    for (size_t width = 1; passes > 0; passes--, width *= 2)
        TRY(take_step(steps, RIFFLE_MERGE_ENTRIES, lists[passes % 2], none, lists[1 - passes % 2],
                      width));
    TRY(gather(steps, lists, job->columns->keys, job->out_keys, job->columns->order.bytes));
    TRY(gather(steps, lists, job->values, job->out_values, job->value_bytes));
    return job->indices.memory
               ? take_step(steps, RIFFLE_WRITE_INDICES, first, none, job->indices, 0)
               : RIFFLE_OK;
}

riffle_status riffle_run_compare_sort(const riffle_compare_sort_job *job,
                                      const riffle_compare_steps *steps, riffle_address scratch)
{
    if (!job->merges) return job->sort.count ? sort(&job->sort, steps, scratch) : RIFFLE_OK;
    const riffle_merge_job *merge = &job->merge;
    return riffle_run_merge_tree(&(riffle_merge_tree){
        merge->order.bytes, merge->value_bytes, merge->rows, merge->runs, merge->run_count,
        merge->out, riffle_carve_spare(merge, &scratch), steps->merge_pair, steps->context});
}
