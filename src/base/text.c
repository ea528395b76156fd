#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

bool riffle_parse_size(const char *text, size_t *number)
{
    if (*text < '0' || *text > '9') return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return *end == '\0' && errno == 0;
}

char *riffle_read_file(const char *path, size_t limit, size_t *bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return NULL;
    /* The buffer grows because files under /proc and /sys do not know their size. */
    char *text = NULL;
    int error = 0;
    *bytes = 0;
    for (size_t capacity = 4096;; capacity = min_size(2 * capacity, limit + 1)) {
        char *grown = realloc(text, capacity + 1);
        if (!grown) {
            error = ENOMEM;
            break;
        }
        text = grown;
        *bytes += fread(text + *bytes, 1, capacity - *bytes, file);
        text[*bytes] = '\0';
        if (ferror(file)) error = errno;
        if (*bytes > limit) error = EFBIG;
        if (error || *bytes < capacity) break;
    }
    fclose(file);
    if (!error) return text;
    free(text);
    errno = error;
    return NULL;
}
