/* searchsorted on the CPU. Each piece of the needles is merged with the keys if it is sorted, and
 * otherwise descends a tree, which is built first if there are enough needles to repay it. */
#include "backend/cpu/pieces.h"

#include "backend/gpu/kernels/search.cl"

enum {
    BATCH = 64,          /* needles that bisect together */
    SPARSE = 32,         /* keys per needle from which searching beats merging */
    DENSE = 128,         /* needles per key from which the keys are sought instead */
    KEYS_PER_NEEDLE = 64 /* up to which a tree is built for one call */
};

riffle_order riffle_order_for(const key_kind *kind, const riffle_sides *sides)
{
    const riffle_order *order = &kind->order;
    if (!order->infinity) return *order;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    const key_list lists[] = {{sides->a, sides->a_count}, {sides->b, sides->b_count}};
    for (const key_list *list = lists; list < lists + 2; list++) {
        if (!list->count) continue;
        int64_t first = riffle_rank(order, list->keys, 0),
                last = riffle_rank(order, list->keys, list->count - 1);
        lowest = MIN(lowest, MIN(first, last));
        highest = MAX(highest, MAX(first, last));
    }
    return riffle_order_within(order, lowest, highest);
}

size_t riffle_gallop(const key_kind *kind, key_list list, size_t low, const char *needle,
                     bool right)
{
    return WITH_WIDTH(gallop, *kind, list, low, needle, right);
}

static void search_batches(const key_kind *kind, key_list keys, search_tree tree, key_list needles,
                           bool right, index_cell *places)
{
    for (size_t done = 0; done < needles.count; done += BATCH)
        WITH_WIDTH(search_together, *kind, keys, tree,
                   part_of(*kind, needles, done, min_size(done + BATCH, needles.count)), right,
                   places + done);
}

static void place_by_tiles(const key_kind *kind, key_list keys, key_list needles, bool right,
                           size_t tile_bytes, size_t addend, index_cell *places)
{
    const size_t bytes = kind->order.bytes, tile_keys = tile_bytes >> floor_log2(bytes);
    for (size_t i = 0, j = 0, guess = tile_keys / 2; i < needles.count;) {
        riffle_sides tile = {key_at(*kind, needles, i), key_at(*kind, keys, j), needles.count - i,
                             keys.count - j};
        if (tile.a_count + tile.b_count > tile_keys) {
            /* The side that wins ties goes first. */
            riffle_sides swapped = {tile.b, tile.a, tile.b_count, tile.a_count};
            guess = riffle_kernels_for(bytes)->split(&kind->order, right ? &swapped : &tile,
                                                     tile_keys, guess);
            tile.a_count = right ? tile_keys - guess : guess;
            tile.b_count = tile_keys - tile.a_count;
        }
        riffle_order order = riffle_order_for(kind, &tile);
        if (tile.a_count)
            riffle_sorted_kernels_for(bytes)->place_sorted(&order, &tile, right, addend + j,
                                                           (char *)(places + i));
        i += tile.a_count;
        j += tile.b_count;
    }
}

/* Each batch searches only up to its last needle. */
static void place_few(const key_kind *kind, key_list keys, key_list needles, bool right,
                      size_t addend, index_cell *places)
{
    for (size_t done = 0, low = 0, end, high; done < needles.count; done = end, low = high) {
        end = min_size(done + BATCH, needles.count);
        high = end == needles.count
                   ? keys.count
                   : riffle_gallop(kind, keys, low, key_at(*kind, needles, end - 1), right);
        search_batches(kind, part_of(*kind, keys, low, high), (search_tree){0},
                       part_of(*kind, needles, done, end), right, places + done);
        for (size_t k = done; k < end; k++)
            places[k] += addend + low;
    }
}

/* The keys are sought among the needles instead. */
static void place_many(const key_kind *kind, key_list keys, key_list needles, bool right,
                       size_t addend, index_cell *places)
{
    for (size_t k = 0, done = 0, end; k <= keys.count; k++, done = end) {
        end = k == keys.count ? needles.count
                              : riffle_gallop(kind, needles, done, key_at(*kind, keys, k), !right);
        riffle_kernels_for(sizeof *places)
            ->fill((char *)(places + done), end - done, (int64_t)(addend + k));
    }
}

void riffle_place_sorted(const key_kind *kind, key_list keys, key_list needles, bool right,
                         size_t tile_bytes, index_cell *places)
{
    if (!needles.count) return;
    size_t range[2] = {0};
    for (size_t e = 0; e < COUNT_OF(range); e++)
        range[e] = WITH_WIDTH(bisect, *kind, keys, range[0],
                              key_at(*kind, needles, e * (needles.count - 1)), right);
    keys = part_of(*kind, keys, range[0], range[1]);
    if (keys.count / SPARSE > needles.count) {
        place_few(kind, keys, needles, right, range[0], places);
    } else if (needles.count / DENSE >= keys.count) {
        place_many(kind, keys, needles, right, range[0], places);
    } else if (riffle_has_tiles(kind)) {
        place_by_tiles(kind, keys, needles, right, tile_bytes, range[0], places);
    } else {
        for (size_t k = 0, place = 0; k < needles.count; k++) {
            place = gallop(*kind, keys, place, key_at(*kind, needles, k), right);
            places[k] = range[0] + place;
        }
    }
}

typedef struct searching {
    riffle_pieces pieces;
    const riffle_search_job *job;
    key_list keys, needles;
    search_tree tree;
    riffle_rank_tree ranks; /* the same for numbers; of no height without one */
} searching;

/* Most unsorted needles show it at once. */
static bool starts_sorted(const key_kind *kind, key_list needles)
{
    needles.count = min_size(needles.count, BATCH);
    return riffle_keys_are_sorted(kind, needles);
}

/* Several sorted runs start sorted too. The steps shrink, so that no period lines up with them. */
static bool seem_sorted(const key_kind *kind, key_list needles)
{
    bool sorted = starts_sorted(kind, needles);
    for (size_t k = 0, next; sorted && needles.count - k > BATCH; k = next) {
        next = k + (needles.count - k) / 8;
        sorted = compare_keys(*kind, key_at(*kind, needles, k), key_at(*kind, needles, next)) <= 0;
    }
    return sorted;
}

static void search_needles(const searching *work, key_list needles, index_cell *places)
{
    const riffle_search_job *job = work->job;
    const key_kind *kind = &job->base.kind;
    bool may_merge = (!work->tree.entries || work->keys.count / SPARSE <= work->needles.count) &&
                     !job->finds && starts_sorted(kind, needles);
    if (job->finds || (may_merge && riffle_keys_are_sorted(kind, needles))) {
        riffle_place_sorted(kind, work->keys, needles, job->right,
                            work->pieces.plan->parameters[PIECE_TILE_BYTES], places);
    } else if (work->ranks.height) {
        riffle_sorted_kernels_for(kind->order.bytes)
            ->search_tree(&kind->order, &work->ranks, needles.keys, needles.count, job->right,
                          (char *)places);
    } else if (may_merge && needles.count > BATCH) {
        /* A few needles out of place must not slow all. */
        size_t half = needles.count / 2;
        search_needles(work, part_of(*kind, needles, 0, half), places);
        search_needles(work, part_of(*kind, needles, half, needles.count), places + half);
    } else {
        search_batches(kind, work->keys, work->tree, needles, job->right, places);
    }
}

static size_t search_piece(riffle_pieces *pieces, const riffle_piece *piece)
{
    const searching *work = (const searching *)pieces;
    const riffle_search_job *job = work->job;
    size_t begin = riffle_piece_start(pieces, work->needles.count, piece->index);
    key_list needles = part_of(job->base.kind, work->needles, begin,
                               riffle_piece_start(pieces, work->needles.count, piece->index + 1));
    if (!needles.count) return 0;
    index_cell *places = (index_cell *)riffle_element(job->out.items, begin, sizeof *places);
    search_needles(work, needles, places);
    if (job->finds) keep_within(work->keys, places, needles.count);
    return 0;
}

static void open_tree(searching *work, char *entries, bool builds)
{
    const key_kind *kind = &work->job->base.kind;
    size_t bytes = kind->order.bytes, count = work->keys.count;
    search_tree tree = {entries, riffle_node_shift(bytes)};
    if (!top_level(tree, count)) return;
    work->tree = tree;
    if (kind->opaque) {
        if (builds) grow_tree(*kind, work->keys, tree, 0, count);
        return;
    }
    riffle_rank_tree *ranks = &work->ranks;
    *ranks = (riffle_rank_tree){work->keys.keys, count, top_level(tree, count)};
    for (size_t level = 1; level <= ranks->height; level++)
        ranks->levels[level] = entries + level_start(tree, count, level) * bytes;
    if (builds) riffle_sorted_kernels_for(bytes)->build_tree(&kind->order, ranks);
}

static riffle_status search_all(const riffle_search_job *job, const riffle_plan *plan,
                                char *scratch)
{
    searching work = {{&job->base, plan, .prepare = search_piece}, job};
    TRY(riffle_open_list(&job->base, &job->keys, &work.keys));
    TRY(riffle_open_list(&job->base, &job->needles, &work.needles));
    if (job->tree.memory)
        open_tree(&work, riffle_host_pointer(job->tree), job->builds);
    else if (scratch && !seem_sorted(&job->base.kind, work.needles))
        open_tree(&work, scratch, true);
    if (job->base.verify) work.pieces.verified[0] = work.keys;
    work.pieces.count = riffle_piece_count(plan, work.needles.count, work.pieces.verified[0].count);
    riffle_run_pieces(&work.pieces);
    if (atomic_load(&work.pieces.disorder)) return riffle_fail_disorder(&job->base, &job->keys, 1);
    return riffle_finish_list(&job->base, &job->out, work.needles.count);
}

static riffle_status plan_search(const riffle_device *device, const void *description,
                                 riffle_plan *plan)
{
    (void)device;
    const riffle_search_job *job = description;
    size_t keys = job->keys.capacity, needles = job->needles.capacity,
           bytes = job->base.kind.order.bytes;
    if (!job->tree.memory && needles >= max_size(keys / KEYS_PER_NEEDLE, BATCH / 4))
        plan->scratch_bytes = riffle_tree_bytes(bytes, keys);
    /* A needle costs about as much as reading a cache line. */
    riffle_plan_pieces(&job->base, needles * CACHE_LINE + job->base.verify * keys * bytes,
                       (riffle_piece_needs){0}, plan);
    return RIFFLE_OK;
}

static riffle_status run_search(riffle_queue *queue, const void *description,
                                const riffle_plan *plan, riffle_address scratch)
{
    const riffle_search_job *job = description;
    return riffle_cpu_report(
        queue,
        search_all(job, plan,
                   plan->scratch_bytes && !job->finds ? riffle_host_pointer(scratch) : NULL));
}

const riffle_kernel riffle_cpu_search = {PIECE_PARAMETERS, plan_search, run_search};
