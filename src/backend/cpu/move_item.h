/* Copying one item whose size is known only at run time, without a call for small ones. */
#ifndef RIFFLE_CPU_MOVE_ITEM_H
#define RIFFLE_CPU_MOVE_ITEM_H

#include "base/common.h"

#include <string.h>

/* Two moves that overlap cover any size from `word` to twice that. */
ALWAYS_INLINE void move_ends(char *to, const char *from, size_t bytes, size_t word)
{
    memcpy(to, from, word);
    memcpy(to + bytes - word, from + bytes - word, word);
}

ALWAYS_INLINE void move_item(char *to, const char *from, size_t bytes)
{
    if (bytes > 64)
        memcpy(to, from, bytes);
    else if (bytes > 32)
        move_ends(to, from, bytes, 32);
    else if (bytes > 16)
        move_ends(to, from, bytes, 16);
    else if (bytes >= 8)
        move_ends(to, from, bytes, 8);
    else if (bytes >= 4)
        move_ends(to, from, bytes, 4);
    else if (bytes >= 2)
        move_ends(to, from, bytes, 2);
    else
        *to = *from;
}

#endif
