/* Shows pooled memory to AddressSanitizer. The symbols are weak, so this works whenever the program
 * runs under it, however the library was built. */
#ifndef RIFFLE_BASE_POISON_H
#define RIFFLE_BASE_POISON_H

#include "base/common.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names */
__attribute__((weak, visibility("default"))) void
__asan_poison_memory_region(void const volatile *start, size_t bytes);
__attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(void const volatile *start, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier) */

static inline bool under_address_sanitizer(void) { return __asan_poison_memory_region != NULL; }

static inline void poison(void *start, size_t bytes)
{
    if (under_address_sanitizer()) __asan_poison_memory_region(start, bytes);
}

static inline void unpoison(void *start, size_t bytes)
{
    if (under_address_sanitizer()) __asan_unpoison_memory_region(start, bytes);
}

#endif
