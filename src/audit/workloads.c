#include "audit/workloads.h"

const riffle_type usual_types[2] = {RIFFLE_F32, RIFFLE_I64};

const workload *workload_at(size_t index)
{
    static const workload *const lists[] = {ordering_workloads, number_workloads};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const workload *work = lists[i]; work->name; work++)
            if (index-- == 0) return work;
    return NULL;
}
