/* Compiled kernels on disk. The cache only saves time, so nothing that goes wrong with it is an
 * error: a missing, damaged or foreign entry is a miss. */
#ifndef RIFFLE_GPU_CACHE_H
#define RIFFLE_GPU_CACHE_H

#include "backend/gpu/driver.h"

/* `identity` is the text of everything that the binary depends on. */
bool riffle_cache_load(const char *identity, riffle_binary *binary);
void riffle_cache_store(const char *identity, riffle_binary binary);

#endif
