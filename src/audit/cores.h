/* This process's use of the machine's cores. */
#ifndef RIFFLE_AUDIT_CORES_H
#define RIFFLE_AUDIT_CORES_H

#include "audit/support.h"

/* From the first to the second, all threads, a driver's too, run on the caller's core, and CPU
 * operations use one thread. */
void keep_to_one_core(void);
void use_all_cores(void);

/* Whether other programs are keeping Riffle's threads from running side by side just now. */
bool are_cores_crowded(void);

/* Gives up at `until`. */
void wait_for_cores(int64_t until);

#endif
