#ifndef RIFFLE_CPU_MEMORY_LIMIT_H
#define RIFFLE_CPU_MEMORY_LIMIT_H

#include "base/common.h"

/* The bytes that this process may use. `root` precedes /proc and /sys, and is empty but in tests.
 */
size_t riffle_memory_limit(const char *root);

#endif
