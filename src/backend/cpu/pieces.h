/* How the CPU runs an operation on sorted data: in pieces that stay in a core's cache.
 *
 * Where a piece's results go depends on all the earlier ones. So threads work in rounds: each
 * prepares one piece in its own room, and in the next round, knowing the place, first emits it.
 * The first piece of a round knows its place at once, and writes its keys straight there. */
#ifndef RIFFLE_CPU_PIECES_H
#define RIFFLE_CPU_PIECES_H

#include "backend/cpu/walks.h"

#include <stdatomic.h>

enum { PIECE_KEYS, PIECE_TILE_BYTES, PIECE_THREAD_BYTES };

#define PIECE_PARAMETERS                                                 \
    {                                                                    \
        3,                                                               \
        {                                                                \
            [PIECE_KEYS] = {"piece_keys", 1, (size_t)1 << 24},           \
            [PIECE_TILE_BYTES] = {"tile_bytes", 64, RIFFLE_MATCH_BYTES}, \
            [PIECE_THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40}, \
        }                                                                \
    }

typedef struct riffle_piece {
    _Alignas(CACHE_LINE) size_t index;
    size_t first, count; /* of its results; `first` is known when it is emitted */
    char *room;
    char *keys;      /* where it is to write its keys */
    size_t key_room; /* how many it may write there */
    bool pending, staged;
} riffle_piece;

/* What each thread needs. Keys have slack after them. */
typedef struct riffle_piece_needs {
    size_t room_bytes, most_keys;
    bool heeds_room; /* and otherwise needs room for the most keys and slack */
} riffle_piece_needs;

/* The operation embeds this at the start of its own state. */
typedef struct riffle_pieces {
    const riffle_keyed *job;
    const riffle_plan *plan;
    size_t count;
    riffle_piece_needs needs; /* all zeros if pieces know their places, and so need no rounds */
    char *scratch;
    const riffle_list *out;
    key_list verified[2]; /* each piece verifies its share of these, right after it is prepared */
    /* Returns the number of the piece's results. */
    size_t (*prepare)(struct riffle_pieces *work, const riffle_piece *piece);
    /* May be null. `fitting` is how many of the piece's results have room. */
    void (*emit)(const struct riffle_pieces *work, const riffle_piece *piece, size_t fitting);
    atomic_bool disorder;
} riffle_pieces;

/* Sets the threads for that many bytes of work, and adds their scratch. */
void riffle_plan_pieces(const riffle_keyed *job, size_t work_bytes, riffle_piece_needs needs,
                        riffle_plan *plan);

/* Enough for `keys` that are worked on and `verified` ones that are only read; at least one. */
static inline size_t riffle_piece_count(const riffle_plan *plan, size_t keys, size_t verified)
{
    return max_size(divide_up(max_size(keys, verified / 16), plan->parameters[PIECE_KEYS]), 1);
}

/* Where piece `index` begins among `count` things. */
static inline size_t riffle_piece_start(const riffle_pieces *work, size_t count, size_t index)
{
    return index == 0 ? 0 : index == work->count ? count : share_start(count, work->count, index);
}

/* Returns the number of results, up to INT64_MAX. It stops early on disorder. */
size_t riffle_run_pieces(riffle_pieces *work);

/* The part of a list that is in use. A list without a name is cut to its capacity. */
riffle_status riffle_open_list(const riffle_keyed *job, const riffle_list *list, key_list *keys);

bool riffle_keys_are_sorted(const key_kind *kind, key_list keys);
/* Names the first disorder of lists that have `rows` each. */
riffle_status riffle_locate_disorder(const riffle_keyed *job, const riffle_list *lists,
                                     size_t count, size_t rows);

/* The same for lists of one row in which a piece has found disorder. */
riffle_status riffle_fail_disorder(const riffle_keyed *job, const riffle_list *lists, size_t count);

/* Writes the output's length if it has one, and fails if the results do not fit. */
riffle_status riffle_finish_list(const riffle_keyed *job, const riffle_list *out, size_t total);

#endif
