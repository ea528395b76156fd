#include "sorted_reference.h"

size_t sorted_rounds(void) { return on_cpu ? 16 + 6 * effort : 8 + effort; }
size_t sorted_limit(size_t round) { return round % 32 == 31 ? 600 * effort : 60 + 6 * effort; }

/* Most bytes are the same, so that strings share long prefixes. */
static char *random_strings(size_t bytes, size_t count)
{
    unsigned char *strings = host_bytes(bytes * count);
    for (size_t i = 0; i < bytes * count; i++)
        strings[i] = random_below(bytes) < 3 ? PICK(((unsigned char[]){0, 1, 127, 128, 255})) : 'a';
    return (char *)strings;
}

key_source next_source(size_t limit)
{
    static const size_t widths[] = {1, 3, 4, 8, 9, 16, 21, 70};
    static const char *const on_host[] = {NULL, NULL, "piece_keys=1 tile_bytes=64 thread_bytes=1",
                                          "piece_keys=37 tile_bytes=64 thread_bytes=1",
                                          "piece_keys=700 tile_bytes=1024 thread_bytes=1"};
    key_source source = {.pool_size = 1 + random_below(random_below(3) ? 2 * limit : 20)};
    if (random_below(5) == 0) {
        source.order = (ordering){RIFFLE_BYTES, random_below(2)};
        source.bytes = PICK(widths);
        source.pool = random_strings(source.bytes, source.pool_size);
    } else {
        source.order = next_ordering();
        source.bytes = riffle_type_bytes(source.order.type);
        source.pool = random_keys(
            source.order.type, PICK(((distribution[]){ANY_BITS, SOME_EXTREMES, EXTREMES, NARROW})),
            source.pool_size);
    }
    if (on_cpu) source.parameters = limit > 1000 ? on_host[4 * random_below(2)] : PICK(on_host);
    /* Simulators have blocks of many threads already. */
    if (!on_cpu && effort > 10 && random_below(2))
        source.parameters = "block_size=4 items_per_thread=3";
    CHECK_OK(riffle_set_threads(1 + (int)random_below(3)));
    describe_case("%s of %zu bytes, descending %d, %s", riffle_type_name(source.order.type),
                  source.bytes, source.order.descending,
                  source.parameters ? source.parameters : "");
    return source;
}

host_keys draw_keys(const key_source *source, size_t count)
{
    host_keys keys = {host_bytes(count * source->bytes), count};
    for (size_t i = 0; i < count; i++)
        memcpy(keys.data + i * source->bytes,
               source->pool + random_below(source->pool_size) * source->bytes, source->bytes);
    return keys;
}

int compare_drawn(const key_source *source, const void *a, const void *b)
{
    if (source->order.type != RIFFLE_BYTES) return compare_keys(source->order, a, b);
    return source->order.descending ? memcmp(b, a, source->bytes) : memcmp(a, b, source->bytes);
}

/* Only they come after zero in both directions. */
bool is_nan_or_nat(const key_source *source, const void *key)
{
    const int64_t zero = 0;
    riffle_type type = source->order.type;
    return type != RIFFLE_BYTES && compare_keys((ordering){type, false}, key, &zero) > 0 &&
           compare_keys((ordering){type, true}, key, &zero) > 0;
}

typedef struct indexed_keys {
    const key_source *source;
    host_keys keys;
} indexed_keys;

static int compare_indexed(const void *first, const void *second, void *context)
{
    const indexed_keys *all = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    int order = compare_drawn(all->source, key_of(all->source, all->keys, a),
                              key_of(all->source, all->keys, b));
    return order ? order : (a > b) - (a < b);
}

int64_t *argsort_drawn(const key_source *source, host_keys keys)
{
    if (source->order.type != RIFFLE_BYTES)
        return stable_argsort(source->order, keys.data, keys.count);
    int64_t *indices = host_bytes(keys.count * sizeof *indices);
    for (size_t i = 0; i < keys.count; i++)
        indices[i] = (int64_t)i;
    qsort_r(indices, keys.count, sizeof *indices, compare_indexed, &(indexed_keys){source, keys});
    return indices;
}

host_keys draw_sorted(const key_source *source, size_t count)
{
    host_keys keys = draw_keys(source, count);
    return (host_keys){gather(keys.data, source->bytes, argsort_drawn(source, keys), count), count};
}

size_t place_of(const key_source *source, host_keys keys, const void *needle, bool right)
{
    size_t low = 0, high = keys.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_drawn(source, key_of(source, keys, middle), needle) < (int)right)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static riffle_view host_view(const key_source *source, const void *data, size_t count)
{
    riffle_view view = riffle_view_bytes(source->bytes, data, count);
    view.type = source->order.type;
    return view;
}

riffle_view plain_on_device(const key_source *source, host_keys keys)
{
    return to_device(host_view(source, keys.data, keys.count));
}

riffle_view keys_on_device(const key_source *source, host_keys keys)
{
    if (random_below(4)) return plain_on_device(source, keys);
    host_keys longer = draw_keys(source, keys.count + random_below(40));
    memcpy(longer.data, keys.data, keys.count * source->bytes);
    return with_length(plain_on_device(source, longer), (int64_t)keys.count);
}

riffle_view room_for_keys(const key_source *source, size_t capacity)
{
    return device_array(host_view(source, NULL, capacity));
}

riffle_view with_length(riffle_view view, int64_t length)
{
    riffle_view *holder = host_bytes(sizeof *holder);
    *holder = ON_DEVICE(int64_t, length);
    view.length = holder;
    return view;
}

int64_t length_of(riffle_view view) { return *(const int64_t *)to_host(*view.length); }

bool starts_with(riffle_view view, const void *expected, size_t count)
{
    return memcmp(to_host(view), expected, count * view.item_bytes) == 0;
}
