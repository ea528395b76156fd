/* Arrays that grow. All zeros is an empty one, and free(items) ends it. */
#ifndef RIFFLE_BASE_LIST_H
#define RIFFLE_BASE_LIST_H

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): types, some of pointers */
#define LIST_OF(Item)           \
    struct {                    \
        Item *items;            \
        size_t count, capacity; \
    }

/* Makes room for that many more items. */
#define RESERVE(list, more) \
    riffle_reserve(&(list).items, &(list).capacity, (list).count + (more), sizeof *(list).items)

/* Yields a status. */
#define APPEND(list, ...)          \
    (RESERVE(list, 1) != RIFFLE_OK \
         ? RIFFLE_ERROR_MEMORY     \
         : ((list).items[(list).count] = (__VA_ARGS__), (list).count++, RIFFLE_OK))

/* Points `array` at that many zeroed items, for free(), and yields a status. */
#define ALLOCATE(array, count)                        \
    (((array) = calloc((count) + 1, sizeof *(array))) \
         ? RIFFLE_OK                                  \
         : riffle_fail_memory((count) * sizeof *(array)))
/* NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression) */

static inline riffle_status riffle_reserve(void *items, size_t *capacity, size_t count,
                                           size_t item_bytes)
{
    if (count <= *capacity) return RIFFLE_OK;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    count = max_size(2 * count, 8);
    if (!(memory = realloc(memory, count * item_bytes)))
        return riffle_fail_memory(count * item_bytes);
    memcpy(items, &memory, sizeof memory);
    *capacity = count;
    return RIFFLE_OK;
}

#endif
