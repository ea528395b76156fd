/* Numbers in text, and whole files. */
#ifndef RIFFLE_BASE_TEXT_H
#define RIFFLE_BASE_TEXT_H

#include "base/common.h"

/* True if all of `text` is decimal digits of a number that fits. */
bool riffle_parse_size(const char *text, size_t *number);

/* A file's bytes and a terminating zero, for free(). Null with errno set on failure, which is
 * EFBIG if the file is longer than `limit`. */
char *riffle_read_file(const char *path, size_t limit, size_t *bytes);

#endif
