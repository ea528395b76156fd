/* Joins on random keys, against a comparison of every pair. */
#include "sorted_reference.h"

#include <math.h>

static size_t join_limit(size_t round)
{
    return sorted_limit(round) / (round % 32 == 31 ? 40 : 3) + 10;
}

TEST(sorted_joins_match_all_pairs)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = join_limit(round), count = 0;
        key_source source = next_source(limit);
        host_keys left = draw_sorted(&source, random_length(limit)),
                  right = draw_sorted(&source, random_length(limit));
        riffle_join_options options = {(riffle_join_kind)random_below(2), source.order.descending,
                                       random_below(2), .parameters = source.parameters};
        int64_t *lefts = host_bytes(left.count * (right.count + 1) * sizeof *lefts),
                *rights = host_bytes(left.count * (right.count + 1) * sizeof *rights);
        for (size_t i = 0; i < left.count; i++) {
            const char *key = key_of(&source, left, i);
            size_t j = place_of(&source, right, key, false),
                   end = is_nan_or_nat(&source, key) ? j : place_of(&source, right, key, true);
            if (j == end && options.how == RIFFLE_JOIN_LEFT) j = right.count, end = j + 1;
            for (; j < end; j++, count++)
                lefts[count] = (int64_t)i, rights[count] = (int64_t)j;
        }
        riffle_view sides[] = {keys_on_device(&source, left), keys_on_device(&source, right)},
                    size = ROOM_FOR(RIFFLE_I64, 1);
        CHECK_OK(riffle_join_size(stream, sides[0], sides[1], size, &options));
        CHECK_HOLDS(size, int64_t, (int64_t)count);
        size_t capacity = random_below(8) ? count + 9 * random_below(2) : random_below(count);
        riffle_view out[] = {with_length(ROOM_FOR(RIFFLE_I64, capacity), -1),
                             ROOM_FOR(RIFFLE_I64, capacity)};
        riffle_status status =
            finished(riffle_join(stream, sides[0], sides[1], out[0], out[1], &options));
        if (capacity < count)
            CHECK_FAILS(status, RIFFLE_ERROR_ARGUMENT, "left_indices has room for");
        else
            CHECK(status == RIFFLE_OK && starts_with(out[0], lefts, count) &&
                  starts_with(out[1], rights, count));
        CHECK(length_of(out[0]) == (int64_t)count);
    }
}

static long double number_of(const key_source *source, const void *key)
{
    riffle_type type = source->order.type == RIFFLE_TIME64 ? RIFFLE_I64 : source->order.type;
    double real = 0;
    int64_t whole = 0;
    riffle_view given = riffle_view_1d(type, key, 1);
    CHECK_OK(riffle_cast(
        NULL, given, type >= RIFFLE_F16 ? RIFFLE_VIEW(&real, 1) : RIFFLE_VIEW(&whole, 1), NULL));
    return type >= RIFFLE_F16   ? real
           : type == RIFFLE_U64 ? (long double)(uint64_t)whole
                                : (long double)whole;
}

static long double *numbers_of(const key_source *source, host_keys keys)
{
    long double *numbers = host_bytes(keys.count * sizeof *numbers);
    for (size_t i = 0; source->order.type != RIFFLE_BYTES && i < keys.count; i++)
        numbers[i] = number_of(source, key_of(source, keys, i));
    return numbers;
}

static long double distance(riffle_type type, long double a, long double b)
{
    if (a == b) return 0;
    if (type == RIFFLE_F64) return fabs((double)a - (double)b);
    return type >= RIFFLE_F16 && type < RIFFLE_F64 ? fabsf((float)a - (float)b) : fabsl(a - b);
}

typedef struct asof_case {
    key_source source;
    host_keys left, right;
    const long double *left_numbers, *right_numbers;
    const size_t *left_groups, *right_groups;
    riffle_join_kind how;
    long double tolerance;
} asof_case;

static size_t expected_match(const asof_case *own, size_t i)
{
    const key_source *source = &own->source;
    const char *key = key_of(source, own->left, i);
    size_t none = own->right.count, before = none, after = none,
           place = place_of(source, own->right, key, own->how != RIFFLE_JOIN_FORWARD);
    if (is_nan_or_nat(source, key)) return none;
    for (size_t j = 0; j < none; j++) {
        const char *other = key_of(source, own->right, j);
        if (own->left_groups[i] != own->right_groups[j]) continue;
        if (j < place)
            before = j;
        else if (after == none ? !is_nan_or_nat(source, other)
                               : own->how == RIFFLE_JOIN_NEAREST &&
                                     own->right_numbers[j] == own->right_numbers[after])
            after = j;
    }
    long double distances[2];
    for (int side = 0; side < 2; side++) {
        size_t j = side ? after : before;
        distances[side] =
            j == none ? NAN
                      : distance(source->order.type, own->left_numbers[i], own->right_numbers[j]);
    }
    bool forward =
        own->how == RIFFLE_JOIN_FORWARD ||
        (own->how == RIFFLE_JOIN_NEAREST && (before == none || distances[1] <= distances[0]));
    return distances[forward] <= own->tolerance ? (forward ? after : before) : none;
}

/* Each column holds one digit of the groups, spread over its bytes. */
static size_t *random_groups(size_t count, size_t capacity, size_t groups, size_t columns,
                             const riffle_type *types, riffle_view *views)
{
    size_t *drawn = host_bytes(count * sizeof *drawn);
    for (size_t i = 0; columns && i < count; i++)
        drawn[i] = random_below(groups);
    for (size_t c = 0; c < columns; c++) {
        size_t bytes = riffle_type_bytes(types[c]);
        char *column = random_bytes(capacity * bytes);
        for (size_t i = 0; i < count; i++) {
            uint64_t digit = c + 1 < columns ? drawn[i] >> c & 1 : drawn[i] >> c,
                     bits = digit * 0xF1357AEA2E62A9C5;
            memcpy(column + i * bytes, &bits, bytes);
        }
        views[c] = to_device(riffle_view_1d(types[c], column, capacity));
    }
    return drawn;
}

TEST(sorted_asof_joins_match_all_pairs)
{
    for (size_t round = 0; round < sorted_rounds(); round++, release_arrays()) {
        size_t limit = join_limit(round), columns = random_below(2) ? 0 : 1 + random_below(3);
        asof_case own = {next_source(limit), .tolerance = INFINITY};
        const key_source *source = &own.source;
        riffle_type type = source->order.type, types[3];
        own.how =
            (riffle_join_kind)(RIFFLE_JOIN_BACKWARD + random_below(type == RIFFLE_BYTES ? 2 : 3));
        own.left = draw_sorted(source, random_length(limit));
        own.right = draw_sorted(source, random_below(2) ? limit : random_length(limit));
        own.left_numbers = numbers_of(source, own.left);
        own.right_numbers = numbers_of(source, own.right);
        riffle_view left = keys_on_device(source, own.left),
                    right = keys_on_device(source, own.right), by[2][3], tolerance;
        /* A device sorts by the columns, and compiles that for each width. */
        for (size_t c = 0; c < columns; c++)
            types[c] = !on_cpu ? RIFFLE_I32
                       : c + 1 < columns
                           ? PICK(((riffle_type[]){RIFFLE_U8, RIFFLE_I64}))
                           : PICK(((riffle_type[]){RIFFLE_I16, RIFFLE_U32, RIFFLE_I64}));
        size_t groups = 1 + random_below(random_below(2) ? 5 : limit);
        own.left_groups =
            random_groups(own.left.count, left.shape[0], groups, columns, types, by[0]);
        own.right_groups =
            random_groups(own.right.count, right.shape[0], groups, columns, types, by[1]);
        riffle_join_options options = {
            own.how, source->order.descending, random_below(2), NULL, by[0], by[1],
            columns, source->parameters};
        if (type != RIFFLE_BYTES && random_below(2)) {
            uint64_t steps = (uint64_t)random_below(4) << (random_below(2) ? 0 : random_below(62));
            own.tolerance = (long double)steps;
            tolerance = riffle_view_scalar(RIFFLE_U64, &steps);
            options.tolerance = &tolerance;
        }
        riffle_view lefts = ROOM_FOR(RIFFLE_I64, left.shape[0]),
                    rights = ROOM_FOR(RIFFLE_I64, left.shape[0]);
        lefts.length = left.length;
        if (random_below(2)) lefts = with_length(lefts, -1);
        CHECK_OK(riffle_join(stream, left, right, lefts, rights, &options));
        const size_t *found_left = to_host(lefts), *found = to_host(rights);
        for (size_t i = 0; i < own.left.count; i++)
            CHECK(found_left[i] == i && found[i] == expected_match(&own, i));
        CHECK(!lefts.length || length_of(lefts) == (int64_t)own.left.count);
    }
}
