#include "backend/cpu/pieces.h"

#include "base/pool.h"

static size_t thread_bytes(const riffle_keyed *job, riffle_piece_needs needs)
{
    size_t key_bytes =
        needs.most_keys ? needs.most_keys * job->kind.order.bytes + RIFFLE_KEY_SLACK : 0;
    return needs.room_bytes + key_bytes
               ? sizeof(riffle_piece) + round_up(needs.room_bytes, CACHE_LINE) +
                     round_up(key_bytes, CACHE_LINE)
               : 0;
}

void riffle_plan_pieces(const riffle_keyed *job, size_t work_bytes, riffle_piece_needs needs,
                        riffle_plan *plan)
{
    plan->tiles = riffle_threads_for(work_bytes, plan->parameters[PIECE_THREAD_BYTES]);
    /* A user's allocator may align less. */
    if (thread_bytes(job, needs))
        plan->scratch_bytes += plan->tiles * thread_bytes(job, needs) + CACHE_LINE;
}

bool riffle_keys_are_sorted(const key_kind *kind, key_list keys)
{
    if (keys.count < 2) return true;
    if (kind->opaque || keys.count == 2) return first_disorder(*kind, keys, 1) == keys.count;
    return riffle_kernels_for(kind->order.bytes)->is_sorted(&kind->order, keys.keys, keys.count);
}

static size_t prepare_and_verify(riffle_pieces *work, const riffle_piece *piece)
{
    size_t count = work->prepare(work, piece);
    for (size_t v = 0; v < COUNT_OF(work->verified); v++) {
        key_list all = work->verified[v];
        if (!all.count) continue;
        size_t begin = riffle_piece_start(work, all.count, piece->index),
               end = riffle_piece_start(work, all.count, piece->index + 1);
        if (!riffle_keys_are_sorted(&work->job->kind,
                                    part_of(work->job->kind, all, begin - (begin > 0), end)))
            atomic_store(&work->disorder, true);
    }
    return count;
}

static void prepare_share(void *context, size_t share, size_t begin, size_t end)
{
    (void)share;
    riffle_pieces *work = context;
    for (riffle_piece piece = {begin}; piece.index < end && !atomic_load(&work->disorder);
         piece.index++)
        prepare_and_verify(work, &piece);
}

typedef struct round_state {
    riffle_pieces *work;
    char *pieces;
    size_t stride;      /* between the threads' pieces */
    size_t first_piece; /* of this round */
    size_t total;       /* results of the earlier rounds */
} round_state;

static riffle_piece *piece_of(const round_state *round, size_t thread)
{
    return (riffle_piece *)(round->pieces + thread * round->stride);
}

static void take_turn(void *context, size_t thread)
{
    const round_state *round = context;
    riffle_pieces *work = round->work;
    riffle_piece *piece = piece_of(round, thread);
    size_t bytes = work->job->kind.order.bytes, capacity = work->out->capacity;
    if (piece->pending && piece->first < capacity) {
        size_t fitting = min_size(piece->count, capacity - piece->first);
        if (piece->staged)
            memcpy(riffle_element(work->out->items, piece->first, bytes), piece->keys,
                   fitting * bytes);
        if (work->emit) work->emit(work, piece, fitting);
    }
    piece->index = round->first_piece + thread;
    piece->pending = piece->index < work->count;
    if (!piece->pending) return;
    size_t most = work->needs.most_keys, room = capacity - min_size(round->total, capacity);
    piece->staged =
        most &&
        (thread > 0 || (!work->needs.heeds_room && room * bytes < most * bytes + RIFFLE_KEY_SLACK));
    piece->key_room = piece->staged ? most : room;
    piece->keys = piece->staged ? piece->room + round_up(work->needs.room_bytes, CACHE_LINE)
                                : riffle_element(work->out->items, capacity - room, bytes);
    piece->count = prepare_and_verify(work, piece);
}

size_t riffle_run_pieces(riffle_pieces *work)
{
    size_t threads = min_size(work->plan->tiles, work->count);
    round_state round = {work, (char *)round_up((uintptr_t)work->scratch, CACHE_LINE),
                         thread_bytes(work->job, work->needs)};
    if (!round.stride) {
        riffle_parallel_shares(prepare_share, work, work->count, threads);
        return 0;
    }
    for (size_t t = 0; t < threads; t++)
        *piece_of(&round, t) = (riffle_piece){.room = (char *)(piece_of(&round, t) + 1)};
    for (bool pending = true; pending && !atomic_load(&work->disorder);
         round.first_piece += threads) {
        if (threads == 1)
            take_turn(&round, 0);
        else
            riffle_parallel(take_turn, &round, threads);
        const riffle_piece *first = piece_of(&round, 0);
        /* One last piece whose keys are in place needs no further round. */
        pending = first->pending && (first->staged || work->emit || first->index + 1 < work->count);
        for (size_t t = 0; t < threads && piece_of(&round, t)->pending; t++) {
            piece_of(&round, t)->first = round.total;
            round.total += min_size(piece_of(&round, t)->count, INT64_MAX - round.total);
        }
    }
    return round.total;
}

riffle_status riffle_open_list(const riffle_keyed *job, const riffle_list *list, key_list *keys)
{
    *keys = (key_list){riffle_host_pointer(list->items), list->capacity};
    if (!list->length.memory) return RIFFLE_OK;
    size_t length = *(const index_cell *)riffle_host_pointer(list->length);
    keys->count = min_size(length, list->capacity);
    if (length <= list->capacity || !list->name) return RIFFLE_OK;
    riffle_checked_input input = riffle_list_input(job, list, RIFFLE_FLAW_UNSORTED);
    return riffle_fail_length(&input);
}

riffle_status riffle_locate_disorder(const riffle_keyed *job, const riffle_list *lists,
                                     size_t count, size_t rows)
{
    for (const riffle_list *list = lists; list < lists + count; list++) {
        riffle_checked_input input = riffle_list_input(job, list, RIFFLE_FLAW_UNSORTED);
        input.rows = rows;
        key_list keys;
        TRY(riffle_open_list(job, list, &keys));
        for (size_t start = 0; start < rows * keys.count; start += keys.count) {
            size_t index =
                first_disorder(job->kind, part_of(job->kind, keys, start, start + keys.count), 1);
            if (index < keys.count) return riffle_fail_at(&input, start + index);
        }
    }
    return RIFFLE_OK;
}

riffle_status riffle_fail_disorder(const riffle_keyed *job, const riffle_list *lists, size_t count)
{
    TRY(riffle_locate_disorder(job, lists, count, 1));
    return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: an input changed during the call", job->name);
}

riffle_status riffle_finish_list(const riffle_keyed *job, const riffle_list *out, size_t total)
{
    if (out->length.memory) *(index_cell *)riffle_host_pointer(out->length) = total;
    if (total <= out->capacity || !out->name) return RIFFLE_OK;
    riffle_checked_input input = riffle_list_input(job, out, RIFFLE_FLAW_NO_ROOM);
    return riffle_fail_at(&input, total);
}
