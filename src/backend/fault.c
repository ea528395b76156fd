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

riffle_status riffle_fail_unsorted(const riffle_checked_input *input, size_t index)
{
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
