/* Sort and top-k on a GPU, from kernels/radix.cl and kernels/positions.cl.
 *
 * Plain keys go through the radix passes by themselves. Everything else sorts a list of positions:
 * by each column from the least significant, and last by segment. The results are then gathered
 * through that list. For top-k on long rows, a radix select first cuts the list to k a row. */
#include "backend/gpu/gpu.h"
#include "backend/scratch.h"

#include <stdio.h>

enum { BLOCK_SIZE, ITEMS_PER_THREAD, BLOCKS, SELECT_KEYS };
enum { DIGITS = 256, MOST_TILE_KEYS = 32768 };

/* Keeps a block's counts within 32 bits. */
#define LONGEST_STRETCH ((size_t)1 << 30)

typedef struct sort_launch {
    riffle_gpu_queue *queue;
    const riffle_sort_job *job;
    const size_t *parameters;
    size_t position_bytes;
    bool selects;
    size_t listed; /* how many elements are sorted */
    riffle_address keys[2], lists[2], counts, staging, states, tallies;
    riffle_address list; /* the current one; null while it would be 0, 1, 2, ... */
} sort_launch;

static size_t tile_of(const sort_launch *s)
{
    return s->parameters[BLOCK_SIZE] * s->parameters[ITEMS_PER_THREAD];
}

/* Whole tiles for each of about `blocks` blocks. */
static size_t stretch_for(const sort_launch *s, size_t count, size_t blocks)
{
    return round_up(min_size(divide_up(max_size(count, 1), blocks), LONGEST_STRETCH), tile_of(s));
}

static size_t select_stretch(const sort_launch *s)
{
    return stretch_for(s, s->job->length, divide_up(s->parameters[BLOCKS], s->job->segments));
}

static bool needs_list(const riffle_sort_job *job)
{
    return job->indices.memory || job->value_bytes || job->segments > 1;
}

static bool stays(riffle_address from, riffle_address to)
{
    return to.memory && riffle_same_address(from, to);
}

static sort_launch lay_out(const riffle_sort_job *job, const riffle_plan *plan,
                           riffle_address *rest)
{
    sort_launch s = {.job = job,
                     .parameters = plan->parameters,
                     .position_bytes = max_size(job->count, job->segments) > UINT32_MAX ? 8 : 4};
    s.selects = job->k && !job->offsets.memory && job->length >= plan->parameters[SELECT_KEYS] &&
                job->k <= job->length / 4 && job->length <= UINT32_MAX;
    s.listed = s.selects ? job->segments * job->k : job->count;
    size_t widest = job->segments > 1 ? s.position_bytes : 1;
    for (size_t c = 0; c < job->column_count; c++)
        widest = max_size(widest, job->columns[c].order.bytes);
    size_t list_length = needs_list(job) ? max_size(s.listed, job->segments * job->k) : 0;
    for (int i = 0; i < 2; i++) {
        s.keys[i] = riffle_carve(rest, i == 0 || needs_list(job) ? s.listed * widest : 0);
        s.lists[i] = riffle_carve(rest, list_length * s.position_bytes);
    }
    size_t blocks = divide_up(s.listed, stretch_for(&s, s.listed, plan->parameters[BLOCKS]));
    s.counts = riffle_carve(rest, max_size((blocks + 1) * s.position_bytes,
                                           s.selects ? job->segments * sizeof(uint32_t) : 0) *
                                      DIGITS);
    s.staging =
        riffle_carve(rest, stays(job->values, job->out_values) ? job->count * job->value_bytes : 0);
    if (s.selects) {
        s.states = riffle_carve(rest, job->segments * 2 * sizeof(uint64_t));
        s.tallies = riffle_carve(rest, job->segments * divide_up(job->length, select_stretch(&s)) *
                                           2 * s.position_bytes);
    }
    return s;
}

static riffle_status plan_sort(const riffle_device *device, const void *description,
                               riffle_plan *plan)
{
    const riffle_sort_job *job = description;
    riffle_address rest = {0};
    sort_launch s = lay_out(job, plan, &rest);
    size_t block_size = plan->parameters[BLOCK_SIZE], tile = tile_of(&s);
    if (tile > MOST_TILE_KEYS)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "block_size times items_per_thread is %zu; the most is %d", tile,
                           MOST_TILE_KEYS);
    plan->scratch_bytes = rest.offset;
    plan->tiles = divide_up(job->count, tile);
    size_t local_bytes = (DIGITS + 2 * block_size) * s.position_bytes +
                         (block_size > 1 ? 4 * tile + 32 * block_size : 0) + 64;
    return riffle_gpu_check_launch(
        (const riffle_gpu *)device,
        max_size(plan->tiles * max_size(job->value_bytes, 8), job->segments), block_size,
        local_bytes);
}

static riffle_variant variant_of(const sort_launch *s, const char *file, const char *name,
                                 size_t value, bool float_keys)
{
    riffle_variant variant = {.file = file};
    snprintf(variant.defines, sizeof variant.defines,
             "#define BLOCK_SIZE %zu\n#define ITEMS %zu\n#define POSITION_BYTES %zu\n#define %s "
             "%zu\n#define FLOAT_KEYS %d\n",
             s->parameters[BLOCK_SIZE], s->parameters[ITEMS_PER_THREAD], s->position_bytes, name,
             value, float_keys);
    return variant;
}

static riffle_arguments arguments_of(const riffle_address *addresses, size_t address_count,
                                     const uint64_t *numbers, size_t number_count)
{
    riffle_arguments arguments = {0};
    riffle_pass_all(&arguments, addresses, address_count, numbers, number_count);
    return arguments;
}

#define ARGUMENTS(addresses, numbers) \
    arguments_of(addresses, COUNT_OF(addresses), numbers, COUNT_OF(numbers))

static riffle_status launch_radix(const sort_launch *s, const riffle_order *order,
                                  const char *kernel, size_t blocks,
                                  const riffle_arguments *arguments)
{
    riffle_variant variant =
        variant_of(s, "radix.cl", "KEY_BYTES", order->bytes, order->infinity != 0);
    return riffle_gpu_launch(s->queue, &variant, kernel, blocks, s->parameters[BLOCK_SIZE],
                             arguments);
}

static riffle_status launch_over(const sort_launch *s, const char *kernel, size_t word_bytes,
                                 riffle_address list, riffle_address from, riffle_address to,
                                 size_t count, size_t amount)
{
    const riffle_address addresses[] = {list, from, to, s->job->offsets};
    const uint64_t numbers[] = {count, s->job->segments, s->job->length, amount};
    riffle_arguments arguments = ARGUMENTS(addresses, numbers);
    riffle_variant variant = variant_of(s, "positions.cl", "WORD_BYTES", word_bytes, false);
    return riffle_gpu_launch(s->queue, &variant, kernel, divide_up(count, tile_of(s)),
                             s->parameters[BLOCK_SIZE], &arguments);
}

static riffle_status gather(const sort_launch *s, riffle_address list, riffle_address from,
                            riffle_address to, size_t count, size_t item_bytes)
{
    size_t word_bytes = riffle_word_bytes(item_bytes | from.offset | to.offset),
           words = item_bytes / word_bytes;
    return launch_over(s, "gather", word_bytes, list, from, to, count * words, words);
}

static riffle_address other_list(const sort_launch *s)
{
    return s->lists[riffle_same_address(s->list, s->lists[0])];
}

static riffle_status radix_pass(sort_launch *s, const riffle_order *order, size_t digit,
                                riffle_address from, riffle_address to)
{
    size_t stretch = stretch_for(s, s->listed, s->parameters[BLOCKS]),
           blocks = divide_up(s->listed, stretch);
    riffle_address next = needs_list(s->job) ? other_list(s) : (riffle_address){0};
    const riffle_address addresses[] = {from, s->list, to, next, s->counts};
    const uint64_t numbers[] = {s->listed,
                                stretch,
                                blocks,
                                8 * digit,
                                (uint64_t)order->flip,
                                (uint64_t)order->bias,
                                (uint64_t)order->infinity};
    riffle_arguments arguments = ARGUMENTS(addresses, numbers);
    s->list = next;
    TRY(launch_radix(s, order, "count_digits", blocks, &arguments));
    TRY(launch_radix(s, order, "scan_counts", DIGITS, &arguments));
    return launch_radix(s, order, "scatter", blocks, &arguments);
}

/* The last pass writes the keys to `to`, or nowhere if that is null. `from` may be keys[1], or if
 * `digits` is even, `to`. */
static riffle_status radix_passes(sort_launch *s, const riffle_order *order, size_t digits,
                                  riffle_address from, riffle_address to)
{
    for (size_t digit = 0; digit < digits; digit++) {
        riffle_address target = digit + 1 == digits ? to
                                : digit % 2 == 0    ? s->keys[0]
                                : to.memory         ? to
                                                    : s->keys[1];
        TRY(radix_pass(s, order, digit, from, target));
        from = target;
    }
    return RIFFLE_OK;
}

static riffle_status select_winners(sort_launch *s)
{
    const riffle_sort_job *job = s->job;
    const riffle_order *order = &job->columns->order;
    size_t stretch = select_stretch(s), blocks = divide_up(job->length, stretch);
    const riffle_address addresses[] = {job->columns->keys, s->states, s->counts, s->tallies,
                                        s->list = s->lists[0]};
    uint64_t numbers[] = {job->length,
                          stretch,
                          blocks,
                          job->k,
                          0,
                          (uint64_t)order->flip,
                          (uint64_t)order->bias,
                          (uint64_t)order->infinity};
    riffle_arguments arguments = ARGUMENTS(addresses, numbers);
    TRY(launch_radix(s, order, "start_select", job->segments, &arguments));
    for (size_t digit = order->bytes; digit-- > 0;) {
        numbers[4] = 8 * digit;
        arguments = ARGUMENTS(addresses, numbers);
        TRY(launch_radix(s, order, "count_candidates", job->segments * blocks, &arguments));
        TRY(launch_radix(s, order, "choose_digit", job->segments, &arguments));
    }
    TRY(launch_radix(s, order, "tally_winners", job->segments * blocks, &arguments));
    return launch_radix(s, order, "list_winners", job->segments * blocks, &arguments);
}

/* `last_keys`, if not null, receives the first column's keys in order. */
static riffle_status sort_list(sort_launch *s, riffle_address last_keys)
{
    const riffle_sort_job *job = s->job;
    for (size_t c = job->column_count; c-- > 0;) {
        const riffle_sort_column *column = &job->columns[c];
        if (s->list.memory)
            TRY(gather(s, s->list, column->keys, s->keys[1], s->listed, column->order.bytes));
        TRY(radix_passes(s, &column->order, column->order.bytes,
                         s->list.memory ? s->keys[1] : column->keys,
                         c ? (riffle_address){0} : last_keys));
    }
    if (job->segments <= 1) return RIFFLE_OK;
    riffle_order order = riffle_order_of(s->position_bytes == 4 ? RIFFLE_U32 : RIFFLE_U64, false);
    TRY(launch_over(s, "find_segments", 4, s->list, s->list, s->keys[1], s->listed, 0));
    return radix_passes(s, &order, floor_log2(job->segments - 1) / 8 + 1, s->keys[1],
                        (riffle_address){0});
}

static riffle_status write_column(const sort_launch *s, riffle_address from, riffle_address to,
                                  riffle_address staging, size_t count, size_t item_bytes)
{
    if (!stays(from, to)) return gather(s, s->list, from, to, count, item_bytes);
    TRY(gather(s, s->list, from, staging, count, item_bytes));
    return gather(s, (riffle_address){0}, staging, to, count, item_bytes);
}

static riffle_status check_offsets(const sort_launch *s)
{
    const riffle_sort_job *job = s->job;
    size_t words = riffle_fault_words(job->segments + 1);
    riffle_address faults[2];
    TRY(riffle_faults_reserve(s->queue, 2 * words));
    for (size_t i = 0; i < 2; i++) {
        riffle_checked_input input = riffle_offsets_input(job, i);
        faults[i] = riffle_faults_add(s->queue, &input, words);
    }
    return launch_over(s, "check_offsets", 4, (riffle_address){0}, faults[0], faults[1],
                       job->segments + 1, job->k);
}

static riffle_status run_sort(riffle_queue *queue, const void *description, const riffle_plan *plan,
                              riffle_address scratch)
{
    const riffle_sort_job *job = description;
    sort_launch s = lay_out(job, plan, &scratch);
    s.queue = (riffle_gpu_queue *)queue;
    if (job->offsets.memory) TRY(check_offsets(&s));
    if (job->count == 0 || job->segments == 0) return RIFFLE_OK;
    if (s.selects) TRY(select_winners(&s));

    riffle_address keys = job->columns->keys, none = {0};
    size_t key_bytes = job->columns->order.bytes,
           results = job->k ? job->segments * job->k : job->count;
    /* A single pass cannot write where it reads. */
    bool single_in_place = key_bytes == 1 && stays(keys, job->out_keys),
         direct = job->segments == 1 && !job->k;
    TRY(sort_list(&s, !direct ? none : single_in_place ? s.keys[0] : job->out_keys));
    if (direct && single_in_place) TRY(gather(&s, none, s.keys[0], job->out_keys, results, 1));
    if (job->k && !s.selects) {
        TRY(launch_over(&s, "take_first", 4, s.list, none, other_list(&s), results, job->k));
        s.list = other_list(&s);
    }
    if (!direct && job->out_keys.memory)
        TRY(write_column(&s, keys, job->out_keys, s.keys[0], results, key_bytes));
    if (job->value_bytes)
        TRY(write_column(&s, job->values, job->out_values, s.staging, results, job->value_bytes));
    return job->indices.memory
               ? launch_over(&s, "write_indices", 4, s.list, none, job->indices, results, 0)
               : RIFFLE_OK;
}

const riffle_kernel riffle_gpu_sort = {
    .parameters = {4,
                   {[BLOCK_SIZE] = {"block_size", 1, 1024},
                    [ITEMS_PER_THREAD] = {"items_per_thread", 1, MOST_TILE_KEYS},
                    [BLOCKS] = {"blocks", 1, 65536},
                    [SELECT_KEYS] = {"select_keys", 1, (size_t)1 << 56}}},
    .plan = plan_sort,
    .run = run_sort,
};
