/* The fused job that has several programs. None of them can fail. */
#ifndef RIFFLE_CPU_STAGES_H
#define RIFFLE_CPU_STAGES_H

#include "backend/fused.h"

riffle_status riffle_plan_stages(const riffle_device *device, riffle_fused_job *job,
                                 riffle_plan *plan);
void riffle_run_stages(const riffle_fused_job *job, const riffle_plan *plan,
                       riffle_address scratch);

#endif
