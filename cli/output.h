/* Writing a file whole or not at all. One can be open at a time. */
#ifndef RIFFLE_CLI_OUTPUT_H
#define RIFFLE_CLI_OUTPUT_H

#include "command.h"

/* Writes go to a draft beside the file, which an error or a signal removes. A pipe or device is
 * written directly. `bytes` is the final size. Call output_close whatever the result. */
riffle_status output_open(const char *path, size_t bytes);
riffle_status output_write(const void *data, size_t bytes);

/* All three steps, for contents that are at hand. */
riffle_status output_file(const char *path, const void *data, size_t bytes);

/* A nameless file for reading and writing, on the output's disk if it has one; -1 on failure. */
int output_temporary(void);

/* Writes all of it, or fails with `name` and the reason. */
riffle_status write_whole(int descriptor, const char *name, const void *data, size_t bytes);

/* If `status` is good, puts the file in place; otherwise leaves what was there. */
riffle_status output_close(riffle_status status);

#endif
