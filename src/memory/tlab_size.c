#include "memory/tlab_size.h"

/* The last buffer of an epoch wastes at most 1/40 of the volume, and retired ones at most 1/44,
 * which keeps the sum under 5%. */
enum { REFILLS_PER_EPOCH = 40, WASTE_DIVISOR = 44, LEAST_BYTES = 256 };

#define MOST_BYTES ((size_t)1 << 40)

void riffle_history_add(riffle_history *history, size_t value)
{
    for (size_t age = RIFFLE_REMEMBERED_EPOCHS - 1; age > 0; age--)
        history->values[age] = history->started ? history->values[age - 1] : value;
    history->values[0] = value;
    history->started = true;
}

riffle_status riffle_arena_options_complete(riffle_arena_options *options)
{
    if (!options->initial_bytes)
        options->initial_bytes =
            options->ceiling_bytes ? min_size(4096, options->ceiling_bytes) : 4096;
    if (!options->ceiling_bytes)
        options->ceiling_bytes = max_size(
            options->policy == RIFFLE_ARENA_FILL ? 16384 : (size_t)1 << 30, options->initial_bytes);
    if (options->growth_limit == 0) options->growth_limit = 2;
    if (options->weight == 0) options->weight = 0.5;
    if (options->desired_fill == 0) options->desired_fill = 0.9;
    const char *rule =
        (unsigned)options->policy > RIFFLE_ARENA_FILL     ? "policy is unknown"
        : options->initial_bytes < RIFFLE_ARENA_ALIGNMENT ? "initial_bytes must be at least 16"
        : options->ceiling_bytes < options->initial_bytes || options->ceiling_bytes > MOST_BYTES
            ? "ceiling_bytes must be from initial_bytes to 2^40"
        : !(options->growth_limit >= 1 && options->growth_limit <= 1024)
            ? "growth_limit must be from 1 to 1024"
        : !(options->weight > 0 && options->weight <= 1) ? "weight must be above 0 and at most 1"
        : !(options->desired_fill > 0 && options->desired_fill <= 1)
            ? "desired_fill must be above 0 and at most 1"
            : NULL;
    return rule ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "arena_create: %s", rule) : RIFFLE_OK;
}

static bool goes_by_fill(const riffle_tlab_size *policy)
{
    return policy->options->policy == RIFFLE_ARENA_FILL;
}

riffle_tlab_size riffle_tlab_size_start(const riffle_arena_options *options)
{
    return (riffle_tlab_size){.options = options, .size = (float)options->initial_bytes};
}

size_t riffle_tlab_size_read(const riffle_tlab_size *policy, size_t volume)
{
    size_t size = (size_t)policy->size;
    /* A thread that outruns its estimate need not wait for the next epoch. */
    return goes_by_fill(policy)
               ? size
               : min_size(max_size(size, volume ? volume / REFILLS_PER_EPOCH : policy->first_size),
                          policy->options->ceiling_bytes);
}

bool riffle_tlab_may_waste(const riffle_tlab_size *policy, size_t waste, size_t volume)
{
    return goes_by_fill(policy) || waste <= volume / WASTE_DIVISOR;
}

void riffle_tlab_size_sample(riffle_tlab_size *policy, size_t used, size_t capacity)
{
    if (capacity == 0) return;
    float fill = (float)used / (float)capacity, weight = (float)policy->options->weight;
    policy->average_fill =
        policy->has_sample ? weight * fill + (1 - weight) * policy->average_fill : fill;
    policy->has_sample = true;
}

static float size_by_fill(const riffle_tlab_size *policy)
{
    const riffle_arena_options *options = policy->options;
    float size = policy->size, average = policy->average_fill, weight = (float)options->weight;
    float desired = (float)options->desired_fill, limit = (float)options->growth_limit;
    float target = average >= desired           ? 0.75F * size
                   : desired >= average * limit ? size * limit
                                                : size * (desired / average);
    size = weight * target + (1 - weight) * size;
    float floor = (float)options->initial_bytes, ceiling = (float)options->ceiling_bytes;
    return size < floor ? floor : size > ceiling ? ceiling : size;
}

/* The median of three epochs follows a change within two, and ignores one odd epoch. A thread whose
 * volume is steady will surely use most of it, and takes that in one piece. */
static void size_by_volume(riffle_tlab_size *policy)
{
    const size_t *volumes = policy->volumes.values;
    size_t least = min_size(min_size(volumes[0], volumes[1]), volumes[2]),
           most = max_size(max_size(volumes[0], volumes[1]), volumes[2]);
    size_t median = volumes[0] + volumes[1] + volumes[2] - least - most;
    policy->size = (float)max_size(median / REFILLS_PER_EPOCH, LEAST_BYTES);
    policy->first_size = most - least <= least / 32 ? least - least / 8 : 0;
}

void riffle_tlab_size_end_epoch(riffle_tlab_size *policy, size_t volume)
{
    riffle_history_add(&policy->volumes, volume);
    if (!goes_by_fill(policy))
        size_by_volume(policy);
    else if (policy->has_sample)
        policy->size = size_by_fill(policy);
    policy->has_sample = false;
}
