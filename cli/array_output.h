/* An array of one dimension as the open output: .npy or raw. Close it with output_close. */
#ifndef RIFFLE_CLI_ARRAY_OUTPUT_H
#define RIFFLE_CLI_ARRAY_OUTPUT_H

#include "dtype.h"
#include "output.h"

/* It is raw if the input was, as a `dtype` option says, unless its name ends in .npy. */
riffle_status array_output_open(const char *path, const file_type *type, size_t count,
                                const char *dtype);

/* May leave the elements in another byte order. */
riffle_status array_output_write(char *elements, size_t count);

#endif
