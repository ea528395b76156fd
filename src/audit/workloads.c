#include "audit/workloads.h"

bool is_usual_type(const workload *work, riffle_type type)
{
    riffle_type integer = takes_type(work, RIFFLE_I64) ? RIFFLE_I64 : RIFFLE_I8;
    return takes_type(work, type) && (type == RIFFLE_F32 || type == integer);
}

const workload *workload_at(size_t index)
{
    static const workload *const lists[] = {ordering_workloads, number_workloads, sorted_workloads};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const workload *work = lists[i]; work->name; work++)
            if (index-- == 0) return work;
    return NULL;
}
