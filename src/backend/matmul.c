#include "backend/matmul.h"

riffle_checked_input riffle_matmul_input(const riffle_matmul_job *job, size_t check)
{
    static const char *const names[] = {"a's scales", "b's scales", "out's scales", "bias"};
    riffle_checked_input input = {"matmul", names[check], RIFFLE_NO_INPUT};
    if (check == RIFFLE_CHECKED_BIAS) {
        input.flaw = RIFFLE_FLAW_NOT_FINITE;
        if (job->bias.memory && riffle_matmul_requantizes(job)) input.capacity = job->columns;
        return input;
    }
    const riffle_matmul_channels *channels = &job->channels[check];
    input.flaw = RIFFLE_FLAW_SCALE;
    input.first = channels->spread == RIFFLE_FOR_EACH_ROW ? job->first_row : 0;
    if (channels->scales.memory)
        input.capacity = channels->spread == RIFFLE_FOR_ALL        ? 1
                         : channels->spread == RIFFLE_FOR_EACH_ROW ? job->rows
                                                                   : job->columns;
    return input;
}
