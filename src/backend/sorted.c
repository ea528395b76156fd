#include "backend/sorted.h"

#include "backend/scratch.h"

riffle_checked_input riffle_list_input(const riffle_keyed *job, const riffle_list *list,
                                       riffle_flaw flaw)
{
    return (riffle_checked_input){
        job->name, list->name, list->position, 1, list->capacity, job->kind.order.descending, flaw};
}

size_t riffle_tree_bytes(size_t key_bytes, size_t count)
{
    size_t shift = riffle_node_shift(key_bytes), nodes = 0;
    for (size_t entries = count >> shift; entries; entries >>= shift)
        nodes += (entries >> shift) + 1;
    return (nodes << shift) * key_bytes;
}

void riffle_carve_chain(const riffle_sets_job *job, riffle_address *rest, riffle_set_chain *chain)
{
    chain->job = job;
    chain->steps = max_size(job->list_count - 1, 1);
    chain->partner = job->list_count > 1;
    for (size_t l = 2; l < job->list_count; l++)
        if (job->lists[l].capacity < job->lists[chain->partner].capacity) chain->partner = l;
    for (size_t s = 0; s < min_size(chain->steps - 1, 2); s++) {
        riffle_list *spare = &chain->spares[s];
        *spare = (riffle_list){
            .capacity = min_size(job->lists[0].capacity, job->lists[chain->partner].capacity)};
        spare->items = riffle_carve(rest, spare->capacity * job->base.kind.order.bytes);
        spare->length = riffle_carve(rest, sizeof(int64_t));
    }
}

/* The first list is always `a`, so that results have its bits. */
riffle_set_step riffle_step_of(const riffle_set_chain *chain, size_t step)
{
    const riffle_sets_job *job = chain->job;
    return (riffle_set_step){
        step ? &chain->spares[(step - 1) % 2] : job->lists,
        &job->lists[step ? step + (step >= chain->partner) : chain->partner],
        step + 1 < chain->steps ? &chain->spares[step % 2] : &job->out,
    };
}

riffle_status riffle_find_indices(const riffle_sets_job *job, const riffle_kernel *search,
                                  riffle_queue *queue, const riffle_plan *plan)
{
    for (size_t l = 0; job->indices && l < job->list_count; l++) {
        riffle_search_job finding = {
            job->base, job->lists[l], job->out, {job->indices[l]}, .finds = true};
        finding.base.verify = false;
        finding.keys.name = finding.needles.name = NULL;
        TRY(search->run(queue, &finding, plan, (riffle_address){0}));
    }
    return RIFFLE_OK;
}

#define LIST_ADDRESSES(list) &(list).items, &(list).length

static void visit_search(void *description, riffle_visitor *visitor)
{
    riffle_search_job *job = description;
    VISIT_ADDRESSES(visitor, LIST_ADDRESSES(job->keys), LIST_ADDRESSES(job->needles),
                    LIST_ADDRESSES(job->out), &job->tree);
}

static void visit_sets(void *description, riffle_visitor *visitor)
{
    riffle_sets_job *job = description;
    size_t index_count = job->indices ? job->list_count : 0;
    riffle_list *lists = visitor->list(visitor, job->lists, job->list_count * sizeof *lists);
    riffle_address *indices = visitor->list(visitor, job->indices, index_count * sizeof *indices);
    job->lists = lists;
    job->indices = indices;
    for (size_t l = 0; l < job->list_count; l++)
        VISIT_ADDRESSES(visitor, LIST_ADDRESSES(lists[l]));
    for (size_t l = 0; l < index_count; l++)
        VISIT_ADDRESSES(visitor, &indices[l]);
    VISIT_ADDRESSES(visitor, LIST_ADDRESSES(job->out));
}

static void visit_join(void *description, riffle_visitor *visitor)
{
    riffle_join_job *job = description;
    riffle_by_column *by = visitor->list(visitor, job->by, job->by_count * sizeof *by);
    job->by = by;
    for (size_t c = 0; c < job->by_count; c++)
        VISIT_ADDRESSES(visitor, &by[c].left, &by[c].right);
    VISIT_ADDRESSES(visitor, LIST_ADDRESSES(job->left), LIST_ADDRESSES(job->right),
                    LIST_ADDRESSES(job->out), &job->right_indices);
}

static void visit_runs(void *description, riffle_visitor *visitor)
{
    riffle_runs_job *job = description;
    VISIT_ADDRESSES(visitor, LIST_ADDRESSES(job->keys), LIST_ADDRESSES(job->out), &job->values,
                    &job->out_values);
}

static void visit_compare_sort(void *description, riffle_visitor *visitor)
{
    riffle_compare_sort_job *job = description;
    job->source = visitor->list(visitor, job->source, job->source ? strlen(job->source) + 1 : 0);
    if (job->merges)
        riffle_layouts[RIFFLE_OP_MERGE]->visit(&job->merge, visitor);
    else
        riffle_layouts[RIFFLE_OP_SORT]->visit(&job->sort, visitor);
}

const riffle_layout riffle_search_layout = {sizeof(riffle_search_job), visit_search},
                    riffle_sets_layout = {sizeof(riffle_sets_job), visit_sets},
                    riffle_join_layout = {sizeof(riffle_join_job), visit_join},
                    riffle_runs_layout = {sizeof(riffle_runs_job), visit_runs},
                    riffle_compare_sort_layout = {sizeof(riffle_compare_sort_job),
                                                  visit_compare_sort};
