/* Reading an array of one dimension from a .npy or raw file, front to back. */
#ifndef RIFFLE_CLI_INPUT_H
#define RIFFLE_CLI_INPUT_H

#include "dtype.h"

typedef struct input_file {
    const char *path;
    int descriptor; /* -1 when closed */
    bool is_npy;
    file_type type;
    size_t count, unread;
} input_file;

/* `dtype` is that option's text; null accepts only .npy. Call input_close whatever the result. */
riffle_status input_open(input_file *input, const char *path, const char *dtype);

/* The next `count` <= unread elements, in this machine's byte order. */
riffle_status input_read(input_file *input, char *elements, size_t count);

void input_close(input_file *input);

/* The usual soft limit of 1,024 open files is below a merge of thousands. */
void allow_many_files(void);

bool has_npy_suffix(const char *path);

#endif
