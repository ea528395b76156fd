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
                         size_t lookahead, bool has_long_output, char *out)
{
    riffle_heads heads = {keys, count, .lookahead = lookahead, .has_long_output = has_long_output};
    size_t kept = riffle_sorted_kernels_for(order->bytes)->keep_heads(order, &heads, out);
    return heads.disorder ? RIFFLE_UNSORTED_TILE : kept;
}

/* For a tile whose keys are all in just the same lists. */
static size_t keep_all_or_none(const combining *work, const riffle_order *order, key_list keys,
                               unsigned lists, char *out)
{
    const riffle_sorted_kernels *kernels = riffle_sorted_kernels_for(order->bytes);
    bool kept = work->pair.keeps & lists;
    /* A look at the start spares most lists with duplicates a second pass. */
    if (kept && kernels->is_strict(order, keys.keys, min_size(keys.count, 16)) &&
        kernels->is_strict(order, keys.keys, keys.count))
        return memcpy(out, keys.keys, keys.count * order->bytes), keys.count;
    if (kept)
        return keep_heads(order, keys.keys, keys.count, work->lookahead, work->lookahead, out);
    bool sorted = !work->pieces.job->verify ||
                  riffle_kernels_for(order->bytes)->is_sorted(order, keys.keys, keys.count);
    return sorted ? 0 : RIFFLE_UNSORTED_TILE;
}

/* If a side has duplicates, its distinct keys go to *room and take its place. False if it is
 * unsorted. */
static bool make_distinct(const riffle_order *order, const char **keys, size_t *count, char **room)
{
    if (riffle_sorted_kernels_for(order->bytes)->is_strict(order, *keys, *count)) return true;
    *count = keep_heads(order, *keys, *count, 0, false, *room);
    if (*count == RIFFLE_UNSORTED_TILE) return false;
    *keys = *room;
    *room += *count * order->bytes;
    return true;
}

/* Returns the number of results, or RIFFLE_UNSORTED_TILE. It needs room for the whole tile. */
static size_t combine_tile(const combining *work, riffle_sides tile, char *out)
{
    const riffle_order order = riffle_order_for(&work->pieces.job->kind, &tile);
    const riffle_sorted_kernels *kernels = riffle_sorted_kernels_for(order.bytes);
    const key_list a = {tile.a, tile.a_count}, b = {tile.b, tile.b_count};
    riffle_traffic traffic = {work->lookahead};
    size_t keeps = work->pair.keeps;
    if (!b.count) return keep_all_or_none(work, &order, a, RIFFLE_ONLY_A, out);
    if (!a.count) return keep_all_or_none(work, &order, b, RIFFLE_ONLY_B, out);
    /* Two versions of one set are mostly the same. */
    if (a.count == b.count && memcmp(a.keys, b.keys, a.count * order.bytes) == 0)
        return keep_all_or_none(work, &order, a, RIFFLE_IN_BOTH, out);
    if (!(keeps & RIFFLE_ONLY_B))
        return kernels->keep_matches(&order, &tile, keeps == RIFFLE_IN_BOTH, out);
    if (!(keeps & RIFFLE_IN_BOTH)) {
        /* Without duplicates on a side, a key is in both if it has a twin. */
        char *room = out;
        if (!make_distinct(&order, &tile.a, &tile.a_count, &room) ||
            !make_distinct(&order, &tile.b, &tile.b_count, &room))
            return RIFFLE_UNSORTED_TILE;
    }
    _Alignas(CACHE_LINE) char merged[RIFFLE_MATCH_BYTES + 2 * RIFFLE_KEY_SLACK];
    if (!riffle_kernels_for(order.bytes)->merge_keys(&order, &tile, merged, traffic))
        return RIFFLE_UNSORTED_TILE;
    size_t count = tile.a_count + tile.b_count;
    return keeps & RIFFLE_IN_BOTH
               ? keep_heads(&order, merged, count, 0, work->lookahead, out)
               : kernels->keep_singles(&order, merged, count, work->lookahead, out);
}

/* The same, but writes only up to `room` keys. */
static size_t combine_tile_within(const combining *work, const riffle_sides *tile, char *out,
                                  size_t room)
{
    size_t bytes = work->pieces.job->kind.order.bytes;
    if (room * bytes >= (tile->a_count + tile->b_count) * bytes + RIFFLE_KEY_SLACK)
        return combine_tile(work, *tile, out);
    _Alignas(CACHE_LINE) char results[RIFFLE_MATCH_BYTES + RIFFLE_KEY_SLACK];
    size_t count = combine_tile(work, *tile, results);
    if (room && count != RIFFLE_UNSORTED_TILE) memcpy(out, results, min_size(count, room) * bytes);
    return count;
}

size_t riffle_cpu_combine_brief(const riffle_keyed *base, unsigned keeps, const riffle_keys *lists,
                                char *out, size_t room)
{
    riffle_sides tile = {lists[0].data, lists[1].data, lists[0].count, lists[1].count};
    if (!atomic_load(&riffle_this_cpu.is_ready) || !riffle_has_tiles(&base->kind) ||
        (tile.a_count + tile.b_count) * base->kind.order.bytes >= RIFFLE_MATCH_BYTES)
        return SIZE_MAX;
    combining work;
    work.pieces.job = base;
    work.pair.keeps = keeps;
    work.lookahead = 0;
    return combine_tile_within(&work, &tile, out, room);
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

/* The kernels verify each tile. This verifies from its last key up to the next tile's first. */
static bool is_sorted_after(const key_kind *kind, key_list list, size_t tile_end, size_t next)
{
    return riffle_keys_are_sorted(
        kind, part_of(*kind, list, tile_end - (tile_end > 0), min_size(next + 1, list.count)));
}

/* Returns the number of results, or RIFFLE_UNSORTED_TILE. */
static size_t combine_tiles(const combining *work, const riffle_piece *piece, set_cut at,
                            set_cut end)
{
    const key_kind *kind = &work->pieces.job->kind;
    const key_list a = work->pair.a, b = work->pair.b;
    size_t count = 0, size = tile_keys_of(work->pieces.job, work->pieces.plan) - 1,
           guess = size / 2;
    if (end.a < at.a || end.b < at.b) return RIFFLE_UNSORTED_TILE;
    while (at.a < end.a || at.b < end.b) {
        riffle_sides tile = {key_at(*kind, a, at.a), key_at(*kind, b, at.b), end.a - at.a,
                             end.b - at.b};
        set_cut passed = cut_tile(kind, &tile, size, &guess),
                next = {at.a + passed.a, at.b + passed.b};
        size_t written = min_size(count, piece->key_room);
        size_t more = combine_tile_within(work, &tile, piece->keys + written * kind->order.bytes,
                                          piece->key_room - written);
        if (more == RIFFLE_UNSORTED_TILE ||
            (work->pieces.job->verify && !(is_sorted_after(kind, a, at.a + tile.a_count, next.a) &&
                                           is_sorted_after(kind, b, at.b + tile.b_count, next.b))))
            return RIFFLE_UNSORTED_TILE;
        count += more;
        at = next;
    }
    return count;
}

static size_t combine_piece(riffle_pieces *pieces, const riffle_piece *piece)
{
    const combining *work = (const combining *)pieces;
    const key_kind *kind = &pieces->job->kind;
    latest_cut *latest = (latest_cut *)piece->room;
    size_t span = set_span(work->dealt), positions[] = {0, span};
    set_cut cuts[] = {{0, 0}, {work->pair.a.count, work->pair.b.count}};
    for (size_t c = 0; c < 2 && pieces->count > 1; c++) {
        positions[c] = riffle_piece_start(pieces, span, piece->index + c);
        if (piece->index < pieces->plan->tiles || positions[c] != latest->position)
            *latest =
                (latest_cut){positions[c], WITH_WIDTH(cut_sets, *kind, work->dealt, positions[c])};
        cuts[c] = latest->cut;
    }
    size_t count = work->by_tiles ? combine_tiles(work, piece, cuts[0], cuts[1])
                                  : WITH_WIDTH(combine_sets, *kind,
                                               pair_between(*kind, work->pair, cuts[0], cuts[1]),
                                               piece->keys, piece->key_room);
    /* Only unsorted lists give more. */
    if (count <= positions[1] - positions[0]) return count;
    if (pieces->job->verify) atomic_store(&pieces->disorder, true);
    return 0;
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
    return (riffle_piece_needs){sizeof(latest_cut),
                                min_size(plan->parameters[PIECE_KEYS], total_keys(job)) + 1, true};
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
    work.by_tiles = riffle_has_tiles(&job->base.kind) && total / SPARSE < set_span(*pair);
    if (job->base.verify && !work.by_tiles)
        work.pieces.verified[0] = pair->a, work.pieces.verified[1] = pair->b;
    work.dealt = *pair;
    if (work.by_tiles) work.dealt.keeps |= RIFFLE_ONLY_B;
    if (total * job->base.kind.order.bytes > riffle_this_cpu.private_cache_bytes)
        work.lookahead = tile_keys_of(&job->base, plan);
    work.pieces.count = riffle_piece_count(plan, set_span(work.dealt), job->base.verify * total);
    /* Each cut costs a search through cold memory, and one thread needs none. */
    if (work.by_tiles && plan->tiles == 1) work.pieces.count = 1;
    size_t count = riffle_run_pieces(&work.pieces);
    if (atomic_load(&work.pieces.disorder))
        return riffle_fail_disorder(&job->base, job->lists, job->list_count);
    return riffle_finish_list(&job->base, step.out, min_size(count, set_span(*pair)));
}

static riffle_status combine_all(const riffle_sets_job *job, const riffle_plan *plan,
                                 riffle_address scratch)
{
    riffle_set_chain chain;
    riffle_carve_chain(job, &scratch, &chain);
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
    riffle_set_chain chain;
    riffle_carve_chain(job, &rest, &chain);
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
