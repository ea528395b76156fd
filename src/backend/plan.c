#include "backend/backend.h"

riffle_status riffle_plan_operation(const riffle_device *device, const riffle_operation *operation,
                                    riffle_plan *plan)
{
    const riffle_kernel *kernel = device->backend->kernels[operation->code];
    riffle_query query = {
        &device->target, &riffle_signatures[operation->code], &kernel->parameters, {0}};
    /* Volatile keeps the loads as narrow as the stores before them, for which they would wait. */
    for (size_t d = 0; d < RIFFLE_MAX_DIMENSIONS; d++)
        query.dimensions[d] = ((const volatile size_t *)operation->dimensions)[d];
    riffle_choice choice;
    TRY(riffle_lookup(&query, &choice));
    if (operation->overrides)
        TRY(riffle_override(&kernel->parameters, operation->overrides, choice.values));
    memcpy(plan->parameters, choice.values, sizeof plan->parameters);
    plan->tiles = 1;
    plan->scratch_bytes = 0;
    return kernel->plan(device, operation->job, plan);
}
