/* Finding where needles belong among sorted keys. See <riffle/sorted.h> for the common rules. */
#ifndef RIFFLE_SEARCH_H
#define RIFFLE_SEARCH_H

#include <riffle/stream.h>
#include <riffle/view.h>

/* A null pointer or all zeros means the defaults. */
typedef struct riffle_search_options {
    bool right;             /* a needle goes after the keys that equal it, and not before */
    bool descending;        /* of the keys; an index remembers its own */
    bool assume_sorted;     /* the keys are not read in full; disorder gives unspecified places */
    const char *parameters; /* overrides the tuning row */
} riffle_search_options;

/* For each needle, the number of keys that come before it. Needles have any shape and order, and
 * `out` has their shape. If they have a length, `out` may share it or have its own. */
RIFFLE_API riffle_status riffle_searchsorted(riffle_stream *stream, riffle_view keys,
                                             riffle_view needles, riffle_view out,
                                             const riffle_search_options *options);

/* A verified copy of some keys, under a search tree. It never changes, so any threads and any
 * streams of its device may search it at once. */
typedef struct riffle_sorted_index riffle_sorted_index;

/* On the stream's device; it synchronizes the stream. The keys have no length, and are verified
 * whatever the options say. */
RIFFLE_API riffle_status riffle_sorted_index_create(riffle_stream *stream, riffle_view keys,
                                                    const riffle_search_options *options,
                                                    riffle_sorted_index **index);

/* Waits for the work queued on the index. Null is ignored. */
RIFFLE_API void riffle_sorted_index_destroy(riffle_sorted_index *index);

/* As riffle_searchsorted. */
RIFFLE_API riffle_status riffle_sorted_index_search(riffle_stream *stream,
                                                    const riffle_sorted_index *index,
                                                    riffle_view needles, riffle_view out,
                                                    const riffle_search_options *options);

#endif
