/* Random sorted keys, of numbers and of byte strings, for the tests of work on sorted data. */
#ifndef RIFFLE_TESTS_SORTED_REFERENCE_H
#define RIFFLE_TESTS_SORTED_REFERENCE_H

#include "reference.h"

/* Keys are drawn from one pool, so that lists share some. */
typedef struct key_source {
    ordering order;
    size_t bytes;
    const char *pool;
    size_t pool_size;
    const char *parameters; /* to give the operation: often tiny pieces on several threads */
} key_source;

typedef struct host_keys {
    char *data;
    size_t count;
} host_keys;

/* The cases of a random test, and the length up to which each goes. */
size_t sorted_rounds(void);
size_t sorted_limit(size_t round);

key_source next_source(size_t limit);
host_keys draw_keys(const key_source *source, size_t count);
host_keys draw_sorted(const key_source *source, size_t count);

static inline const char *key_of(const key_source *source, host_keys keys, size_t index)
{
    return keys.data + index * source->bytes;
}

int compare_drawn(const key_source *source, const void *a, const void *b);
bool is_nan_or_nat(const key_source *source, const void *key);
int64_t *argsort_drawn(const key_source *source, host_keys keys);
/* How many sorted keys come before the needle, or with `right`, not after it. */
size_t place_of(const key_source *source, host_keys keys, const void *needle, bool right);

/* A copy on the device, now and then with a length and spare capacity. */
riffle_view keys_on_device(const key_source *source, host_keys keys);
riffle_view plain_on_device(const key_source *source, host_keys keys);
riffle_view room_for_keys(const key_source *source, size_t capacity);

riffle_view with_length(riffle_view view, int64_t length);
int64_t length_of(riffle_view view);
bool starts_with(riffle_view view, const void *expected, size_t count);

#endif
