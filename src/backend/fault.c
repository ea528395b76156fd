#include "backend/fault.h"

#include <stdio.h>

riffle_argument_name riffle_name_argument(const char *argument, size_t position)
{
    riffle_argument_name name;
    if (position == RIFFLE_NO_INPUT)
        snprintf(name.text, sizeof name.text, "%s", argument);
    else
        snprintf(name.text, sizeof name.text, "%s[%zu]", argument, position);
    return name;
}

riffle_checked_input riffle_merge_input(const riffle_merge_job *job, size_t input)
{
    return (riffle_checked_input){
        .operation = job->name,
        .argument = job->listed ? "runs"
                    : input     ? "b"
                                : "a",
        .position = job->listed ? input : RIFFLE_NO_INPUT,
        .rows = job->rows,
        .capacity = job->runs[input].capacity,
        .descending = job->order.descending,
    };
}

riffle_checked_input riffle_offsets_input(const riffle_sort_job *job, size_t input)
{
    return (riffle_checked_input){job->name, "offsets", RIFFLE_NO_INPUT,
                                  .flaw = input ? RIFFLE_FLAW_SHORT_SEGMENT : RIFFLE_FLAW_OFFSET};
}

riffle_checked_input riffle_quantize_input(const riffle_quantize_job *job, size_t input)
{
    return (riffle_checked_input){
        .operation = riffle_signatures[job->code].operation,
        .argument = input ? "x" : "scales",
        .position = RIFFLE_NO_INPUT,
        .flaw = !input                             ? RIFFLE_FLAW_SCALE
                : job->code == RIFFLE_OP_CALIBRATE ? RIFFLE_FLAW_NOT_FINITE
                                                   : RIFFLE_FLAW_NAN,
    };
}

riffle_checked_input riffle_sweep_input(riffle_opcode code, const riffle_sweep_job *job,
                                        size_t input)
{
    return (riffle_checked_input){
        .operation = job->name,
        .argument = input && code == RIFFLE_OP_SELECT ? "out" : job->argument,
        .position = RIFFLE_NO_INPUT,
        .capacity = !input                        ? job->program.count
                    : code == RIFFLE_OP_HISTOGRAM ? job->length
                                                  : job->capacity,
        .flaw = code == RIFFLE_OP_REDUCE   ? RIFFLE_FLAW_EMPTY
                : code == RIFFLE_OP_SELECT ? RIFFLE_FLAW_NO_ROOM
                                           : RIFFLE_FLAW_INDEX,
    };
}

static bool is_bad_scale(const char *scales, size_t index)
{
    return (uint32_t)riffle_load_signed(scales + index * sizeof(float), sizeof(float)) - 1 >=
           0x7F800000 - 1;
}

/* The first loop vectorizes. */
size_t riffle_first_bad_scale(const char *scales, size_t count)
{
    unsigned any = 0;
    for (size_t i = 0; i < count; i++)
        any |= is_bad_scale(scales, i);
    size_t first = any ? 0 : count;
    while (first < count && !is_bad_scale(scales, first))
        first++;
    return first;
}

riffle_status riffle_fail_at(const riffle_checked_input *input, size_t index)
{
    static const char *const flaws[] = {
        [RIFFLE_FLAW_NAN] = "is NaN",
        [RIFFLE_FLAW_NOT_FINITE] = "is NaN, infinite or beyond the range of f32",
        [RIFFLE_FLAW_OFFSET] =
            "is out of place; offsets start at 0, never fall, and end at the number of keys",
        [RIFFLE_FLAW_SHORT_SEGMENT] = "starts a segment that is shorter than k",
        [RIFFLE_FLAW_SCALE] = "is not positive and finite",
    };
    if (input->flaw == RIFFLE_FLAW_INDEX)
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "%s: element %zu of %s is out of range; it must be at least 0 and below %zu",
            input->operation, index, input->argument, input->capacity);
    if (input->flaw == RIFFLE_FLAW_EMPTY)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %s has no elements to choose from",
                           input->operation, input->argument);
    if (input->flaw == RIFFLE_FLAW_NO_ROOM)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "%s: there are %s%zu results, but %s has room for %zu", input->operation,
                           index == RIFFLE_MOST_REPORTED ? "at least " : "", index, input->argument,
                           input->capacity);
    if (input->flaw != RIFFLE_FLAW_UNSORTED)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: element %zu of %s %s", input->operation,
                           input->first + index, input->argument, flaws[input->flaw]);
    char row[32] = "";
    if (input->rows > 1) snprintf(row, sizeof row, " of row %zu", index / input->capacity);
    return riffle_fail(
        RIFFLE_ERROR_UNSORTED,
        "%s: %s is not sorted in %s order: the key at index %zu%s belongs before the previous one",
        input->operation, riffle_name_argument(input->argument, input->position).text,
        input->descending ? "descending" : "ascending", index % input->capacity, row);
}

riffle_status riffle_fail_length(const riffle_checked_input *input)
{
    return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                       "%s: the length of %s is not from 0 to its capacity, %zu", input->operation,
                       riffle_name_argument(input->argument, input->position).text,
                       input->capacity);
}
