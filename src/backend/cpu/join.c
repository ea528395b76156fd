/* Joins on the CPU. Each piece of the left keys is placed among the right ones, and its pairs or
 * matches follow from those places. */
#include "backend/cpu/groups.h"
#include "backend/cpu/pieces.h"

#include "backend/gpu/kernels/join.cl"

enum { FAR_APART = 32 };

typedef struct joining {
    riffle_pieces pieces;
    const riffle_join_job *job;
    key_kind kind; /* has no missing keys if neither side ends in one */
    key_list left, right;
    index_cell *left_indices, *right_indices;
} joining;

static key_list left_piece(const joining *work, const riffle_piece *piece, size_t *begin)
{
    *begin = riffle_piece_start(&work->pieces, work->left.count, piece->index);
    return part_of(work->kind, work->left, *begin,
                   riffle_piece_start(&work->pieces, work->left.count, piece->index + 1));
}

static void place(const joining *work, key_list left, bool right, index_cell *places)
{
    riffle_place_sorted(&work->kind, work->right, left, right,
                        work->pieces.plan->parameters[PIECE_TILE_BYTES], places);
}

ALWAYS_INLINE void find_ends(key_kind kind, key_list right, key_list left, const size_t *starts,
                             size_t *ends)
{
    for (size_t i = 0; i < left.count; i++)
        ends[i] = gallop(kind, right, starts[i], key_at(kind, left, i), true);
}

/* Leaves in the piece's room the first right index of each left key, and then their numbers. */
static size_t find_ranges(riffle_pieces *pieces, const riffle_piece *piece)
{
    const joining *work = (const joining *)pieces;
    size_t begin;
    const key_list left = left_piece(work, piece, &begin);
    size_t *starts = (size_t *)piece->room, *sizes = starts + left.count;
    place(work, left, false, starts);
    /* Where the left keys are far apart, a range's end is nearer its start than the next range. */
    if (left.count && (starts[left.count - 1] - starts[0]) / FAR_APART > left.count)
        WITH_WIDTH(find_ends, work->kind, work->right, left, starts, sizes);
    else
        place(work, left, true, sizes);
    for (size_t i = left.count; i > 0 && is_missing(work->kind, key_at(work->kind, left, i - 1));
         i--)
        sizes[i - 1] = 0;
    size_t none = work->right.count,
           total = riffle_sorted_kernels_for(sizeof none)
                       ->size_ranges(starts, sizes, left.count, work->job->how == RIFFLE_JOIN_LEFT,
                                     none);
    /* The sum cannot have wrapped unless the product does. */
    size_t most;
    if (!__builtin_mul_overflow(left.count, none, &most)) return total;
    for (size_t i = total = 0; i < left.count; i++)
        total = min_size(total + sizes[i], INT64_MAX);
    return total;
}

static void write_pairs(const riffle_pieces *pieces, const riffle_piece *piece, size_t fitting)
{
    const joining *work = (const joining *)pieces;
    size_t begin, count = left_piece(work, piece, &begin).count;
    const size_t *starts = (const size_t *)piece->room;
    riffle_sorted_kernels_for(sizeof *starts)
        ->write_pairs(starts, starts + count, begin, fitting,
                      (char *)(work->left_indices + piece->first),
                      (char *)(work->right_indices + piece->first));
}

ALWAYS_INLINE void match_rows(key_kind kind, asof_rule rule, key_list left, index_cell *places)
{
    for (size_t i = 0; i < left.count; i++)
        places[i] = match_at(kind, rule, key_at(kind, left, i), places[i]);
}

/* Compiles the loop apart for integers and for floats. */
ALWAYS_INLINE void match_nearest(key_kind kind, key_list right, key_list left, index_cell *places)
{
    const asof_rule rule = {right, RIFFLE_JOIN_NEAREST, NO_TOLERANCE};
    kind.has_missing = false;
    if (kind.order.infinity)
        match_rows(kind, rule, left, places);
    else
        match_rows((key_kind){{kind.order.bytes, .flip = kind.order.flip, .bias = kind.order.bias}},
                   rule, left, places);
}

static void number_rows(index_cell *rows, size_t begin, size_t count)
{
    for (size_t i = begin; i < begin + count; i++)
        rows[i] = i;
}

/* With groups it stops at the places. */
static size_t match_piece(riffle_pieces *pieces, const riffle_piece *piece)
{
    const joining *work = (const joining *)pieces;
    const riffle_join_job *job = work->job;
    size_t begin;
    const key_list left = left_piece(work, piece, &begin);
    if (!work->right_indices) return 0;
    index_cell *places = work->right_indices + begin;
    place(work, left, job->how != RIFFLE_JOIN_FORWARD, places);
    if (job->by_count) return 0;
    if (job->tolerance == NO_TOLERANCE && job->how == RIFFLE_JOIN_NEAREST &&
        !work->kind.has_missing)
        WITH_WIDTH(match_nearest, work->kind, work->right, left, places);
    else if (job->tolerance != NO_TOLERANCE || work->kind.has_missing)
        WITH_WIDTH(match_rows, work->kind, (asof_rule){work->right, job->how, job->tolerance}, left,
                   places);
    else if (job->how == RIFFLE_JOIN_BACKWARD)
        match_rows((key_kind){0}, (asof_rule){work->right, RIFFLE_JOIN_BACKWARD, NO_TOLERANCE},
                   left, places);
    number_rows(work->left_indices, begin, left.count);
    return 0;
}

/* The left indices hold the rows before each key until then, and the right ones those after. */
ALWAYS_INLINE void choose_rows(key_kind kind, const joining *work)
{
    const asof_rule rule = {work->right, work->job->how, work->job->tolerance};
    index_cell *lefts = work->left_indices, *rights = work->right_indices;
    const key_list left = work->left;
    for (size_t i = 0; i < left.count; i++) {
        rights[i] = choose_match(kind, rule, key_at(kind, left, i),
                                 rule.how == RIFFLE_JOIN_FORWARD ? rule.right.count : lefts[i],
                                 rule.how == RIFFLE_JOIN_BACKWARD ? rule.right.count : rights[i]);
        lefts[i] = i;
    }
}

static void match_in_groups(const joining *work, void *table)
{
    const riffle_join_job *job = work->job;
    index_cell *places = work->right_indices;
    if (job->how != RIFFLE_JOIN_FORWARD)
        riffle_find_in_groups(job, work->right, false, work->left.count, places, work->left_indices,
                              table);
    if (job->how != RIFFLE_JOIN_BACKWARD)
        riffle_find_in_groups(job, work->right, true, work->left.count, places, places, table);
    WITH_WIDTH(choose_rows, work->kind, work);
}

static riffle_piece_needs needs_of(const riffle_join_job *job, const riffle_plan *plan)
{
    size_t keys = min_size(plan->parameters[PIECE_KEYS], job->left.capacity) + 1;
    return (riffle_piece_needs){riffle_is_asof(job->how) ? 0 : 2 * keys * sizeof(index_cell)};
}

static bool ends_missing(key_kind kind, key_list list)
{
    return list.count && is_missing(kind, key_at(kind, list, list.count - 1));
}

static riffle_status join_all(const riffle_join_job *job, const riffle_plan *plan, char *scratch)
{
    const bool is_asof = riffle_is_asof(job->how);
    joining work = {{&job->base, plan, 0, needs_of(job, plan), scratch, &job->out,
                     .prepare = is_asof ? match_piece : find_ranges, .emit = write_pairs},
                    job,
                    job->base.kind};
    TRY(riffle_open_list(&job->base, &job->left, &work.left));
    TRY(riffle_open_list(&job->base, &job->right, &work.right));
    work.kind.has_missing =
        ends_missing(work.kind, work.left) || ends_missing(work.kind, work.right);
    if (!job->only_counts && (!is_asof || work.left.count <= job->out.capacity)) {
        work.left_indices = (index_cell *)riffle_host_pointer(job->out.items);
        work.right_indices = (index_cell *)riffle_host_pointer(job->right_indices);
    }
    if (job->base.verify) work.pieces.verified[0] = work.left, work.pieces.verified[1] = work.right;
    work.pieces.count = riffle_piece_count(plan, work.left.count, work.pieces.verified[1].count);
    size_t total = riffle_run_pieces(&work.pieces);
    if (atomic_load(&work.pieces.disorder))
        return riffle_fail_disorder(&job->base, (riffle_list[]){job->left, job->right}, 2);
    if (job->by_count && work.right_indices) match_in_groups(&work, scratch);
    return riffle_finish_list(&job->base, &job->out, is_asof ? work.left.count : total);
}

static riffle_status plan_join(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_join_job *job = description;
    if (job->by_count && !job->only_counts)
        plan->scratch_bytes = riffle_group_table_bytes(job->right.capacity);
    riffle_plan_pieces(&job->base,
                       (job->left.capacity + job->right.capacity) * job->base.kind.order.bytes +
                           2 * job->left.capacity * sizeof(index_cell),
                       needs_of(job, plan), plan);
    return RIFFLE_OK;
}

static riffle_status run_join(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_cpu_report(queue, join_all(job, plan, riffle_host_pointer(scratch)));
}

const riffle_kernel riffle_cpu_join = {PIECE_PARAMETERS, plan_join, run_join};
