/* Set operations on the CPU. Lists of like length go tile by tile along their merge path. If the
 * one that holds all results is far shorter, a walk gallops through the other. */
#include "backend/cpu/pieces.h"

#include "backend/gpu/kernels/sets.cl"

/* Keys of both lists per possible result, from which galloping wins. */
enum { SPARSE = 256 };

typedef struct combining {
    riffle_pieces pieces;
    set_pair pair;
    set_pair dealt; /* with the `keeps` by whose span the pieces are dealt */
    bool by_tiles;
    size_t lookahead;
} combining;

/* The cut after a thread's latest piece, which on one thread is also before its next. */
typedef struct latest_cut {
    size_t position;
    set_cut cut;
} latest_cut;

static size_t keep_heads(const riffle_order *order, const char *keys, size_t count,
                         size_t lookahead, char *out)
{
    return riffle_sorted_kernels_for(order->bytes)
        ->keep_heads(order, &(riffle_heads){keys, count, .lookahead = lookahead}, out);
}

static size_t combine_tile(const combining *work, riffle_sides tile, char *out)
{
    const riffle_order order = riffle_order_for(&work->pieces.job->kind, &tile);
    const riffle_sorted_kernels *kernels = riffle_sorted_kernels_for(order.bytes);
    riffle_traffic traffic = {work->lookahead};
    size_t keeps = work->pair.keeps;
    if (!tile.b_count)
        return keeps & RIFFLE_ONLY_A
                   ? keep_heads(&order, tile.a, tile.a_count, traffic.lookahead, out)
                   : 0;
    if (!tile.a_count)
        return keeps & RIFFLE_ONLY_B
                   ? keep_heads(&order, tile.b, tile.b_count, traffic.lookahead, out)
                   : 0;
    if (!(keeps & RIFFLE_ONLY_B))
        return kernels->keep_matches(&order, &tile, keeps == RIFFLE_IN_BOTH, out,
                                     traffic.lookahead);
    _Alignas(CACHE_LINE) char merged[RIFFLE_MATCH_BYTES + 2 * RIFFLE_KEY_SLACK];
    if (!(keeps & RIFFLE_IN_BOTH)) {
        /* Without duplicates on a side, a key is in both if it has a twin. */
        size_t a_count = keep_heads(&order, tile.a, tile.a_count, traffic.lookahead, out);
        char *b = out + a_count * order.bytes;
        tile = (riffle_sides){out, b, a_count,
                              keep_heads(&order, tile.b, tile.b_count, traffic.lookahead, b)};
        traffic.lookahead = 0;
    }
    if (!riffle_kernels_for(order.bytes)->merge_keys(&order, &tile, merged, traffic)) return 0;
    size_t count = tile.a_count + tile.b_count;
    return keeps & RIFFLE_IN_BOTH ? keep_heads(&order, merged, count, 0, out)
                                  : kernels->keep_singles(&order, merged, count, out);
}

/* Shortens a tile to the next `size` keys of the merge, and to b's first of the last key's run.
 * Returns where that run ends: the rest of it means nothing to a set. */
static set_cut cut_tile(const key_kind *kind, riffle_sides *tile, size_t size, size_t *guess)
{
    const key_list a = {tile->a, tile->a_count}, b = {tile->b, tile->b_count};
    if (a.count + b.count <= size) return (set_cut){a.count, b.count};
    size_t i = *guess =
               riffle_kernels_for(kind->order.bytes)->split(&kind->order, tile, size, *guess),
           j = size - i;
    bool ends_in_a = j == 0 || (i > 0 && riffle_rank(&kind->order, a.keys, i - 1) >
                                             riffle_rank(&kind->order, b.keys, j - 1));
    const char *last = ends_in_a ? key_at(*kind, a, i - 1) : key_at(*kind, b, j - 1);
    set_cut end = {riffle_gallop(kind, a, i, last, true), riffle_gallop(kind, b, j, last, true)};
    tile->a_count = i;
    tile->b_count = j + (end.b > j);
    return end;
}

static size_t tile_keys_of(const riffle_keyed *job, const riffle_plan *plan)
{
    return riffle_has_tiles(&job->kind)
               ? plan->parameters[PIECE_TILE_BYTES] >> floor_log2(job->kind.order.bytes)
               : 0;
}

static size_t combine_piece(riffle_pieces *pieces, const riffle_piece *piece)
{
    const combining *work = (const combining *)pieces;
    const key_kind *kind = &pieces->job->kind;
    latest_cut *latest = (latest_cut *)piece->room;
    size_t span = set_span(work->dealt), begin = riffle_piece_start(pieces, span, piece->index),
           end = riffle_piece_start(pieces, span, piece->index + 1), count = 0;
    set_cut cuts[2];
    for (size_t c = 0; c < 2; c++) {
        size_t position = c ? end : begin;
        if (piece->index < pieces->plan->tiles || position != latest->position)
            *latest = (latest_cut){position, WITH_WIDTH(cut_sets, *kind, work->dealt, position)};
        cuts[c] = latest->cut;
    }
    set_pair pair = pair_between(*kind, work->pair, cuts[0], cuts[1]);
    /* Only unsorted lists give more. */
    size_t most = end - begin, size = tile_keys_of(pieces->job, pieces->plan) - 1, guess = size / 2;
    if (!work->by_tiles)
        return min_size(WITH_WIDTH(combine_sets, *kind, pair, piece->keys, most), most);
    for (set_cut at = {0}; count <= most && (at.a < pair.a.count || at.b < pair.b.count);) {
        riffle_sides tile = {key_at(*kind, pair.a, at.a), key_at(*kind, pair.b, at.b),
                             pair.a.count - at.a, pair.b.count - at.b};
        set_cut passed = cut_tile(kind, &tile, size, &guess);
        count += combine_tile(work, tile, piece->keys + count * kind->order.bytes);
        at = (set_cut){at.a + passed.a, at.b + passed.b};
    }
    return min_size(count, most);
}

static size_t total_keys(const riffle_sets_job *job)
{
    size_t total = job->list_count == 1 ? job->lists->capacity : 0;
    for (size_t l = 0; l < job->list_count; l++)
        total = min_size(total + job->lists[l].capacity, INT64_MAX >> 4);
    return total;
}

static riffle_piece_needs needs_of(const riffle_sets_job *job, const riffle_plan *plan)
{
    size_t total = total_keys(job);
    return (riffle_piece_needs){sizeof(latest_cut),
                                min_size(plan->parameters[PIECE_KEYS], total) +
                                    min_size(tile_keys_of(&job->base, plan), total) + 1};
}

static riffle_status take_step(const riffle_sets_job *job, const riffle_plan *plan,
                               riffle_set_step step, char *scratch)
{
    combining work = {
        {&job->base, plan, 0, needs_of(job, plan), scratch, step.out, .prepare = combine_piece},
        .pair.keeps = job->keeps};
    set_pair *pair = &work.pair;
    TRY(riffle_open_list(&job->base, step.a, &pair->a));
    TRY(riffle_open_list(&job->base, step.b, &pair->b));
    size_t total = pair->a.count + pair->b.count;
    if (job->base.verify && step.a->name) work.pieces.verified[0] = pair->a;
    if (job->base.verify) work.pieces.verified[1] = pair->b;
    work.by_tiles = riffle_has_tiles(&job->base.kind) && total / SPARSE < set_span(*pair);
    work.dealt = *pair;
    if (work.by_tiles) work.dealt.keeps |= RIFFLE_ONLY_B;
    if (total * job->base.kind.order.bytes > riffle_this_cpu.private_cache_bytes)
        work.lookahead = tile_keys_of(&job->base, plan);
    work.pieces.count = riffle_piece_count(plan, set_span(work.dealt), job->base.verify * total);
    size_t count = riffle_run_pieces(&work.pieces);
    if (atomic_load(&work.pieces.disorder))
        return riffle_fail_disorder(&job->base, job->lists, job->list_count);
    return riffle_finish_list(&job->base, step.out, min_size(count, set_span(*pair)));
}

static riffle_status combine_all(const riffle_sets_job *job, const riffle_plan *plan,
                                 riffle_address scratch)
{
    riffle_set_chain chain = riffle_carve_chain(job, &scratch);
    for (size_t s = 0; s < chain.steps; s++)
        TRY(take_step(job, plan, riffle_step_of(&chain, s), riffle_host_pointer(scratch)));
    return riffle_find_indices(job, &riffle_cpu_search, NULL, plan);
}

static riffle_status plan_sets(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    (void)device;
    const riffle_sets_job *job = description;
    riffle_address rest = {0};
    riffle_carve_chain(job, &rest);
    plan->scratch_bytes = rest.offset;
    riffle_plan_pieces(&job->base, total_keys(job) * job->base.kind.order.bytes,
                       needs_of(job, plan), plan);
    return RIFFLE_OK;
}

static riffle_status run_sets(riffle_queue *queue, const void *job, const riffle_plan *plan,
                              riffle_address scratch)
{
    return riffle_cpu_report(queue, combine_all(job, plan, scratch));
}

const riffle_kernel riffle_cpu_sets = {PIECE_PARAMETERS, plan_sets, run_sets};
