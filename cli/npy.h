/* Headers of NumPy's .npy format, versions 1 to 3. Messages leave the file unnamed. */
#ifndef RIFFLE_CLI_NPY_H
#define RIFFLE_CLI_NPY_H

#include "dtype.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_BYTES 6
#define NPY_MAX_HEADER_BYTES ((size_t)1 << 20)
#define NPY_WRITTEN_HEADER_BYTES 128

typedef struct npy_header {
    file_type type;
    size_t rank;
    size_t count; /* of all elements */
} npy_header;

/* Parses the dictionary that follows the header's length. */
riffle_status npy_parse(const char *text, npy_header *header);

/* The start of a little-endian file of one dimension. */
void npy_format(const file_type *type, size_t count, char header[NPY_WRITTEN_HEADER_BYTES]);

#endif
