/* Merging sorted files of any size in a fixed amount of memory. */
#ifndef RIFFLE_CLI_FILE_MERGE_H
#define RIFFLE_CLI_FILE_MERGE_H

#include "input.h"

/* Appends the merge of the inputs, which have one type, to the open output. */
riffle_status merge_files(input_file *inputs, size_t count, riffle_device *device, bool descending);

#endif
