#include "array_output.h"

#include "input.h"
#include "npy.h"

static size_t element_bytes;
static bool swapped;

riffle_status array_output_open(const char *path, const file_type *type, size_t count,
                                const char *dtype)
{
    bool as_npy = !dtype || has_npy_suffix(path);
    if (as_npy && !*type->code)
        return fail("%s: .npy has no type for %s; write raw binary", path, type->name);
    element_bytes = riffle_type_bytes(type->type);
    /* Raw output has nothing else to say what its byte order is. */
    swapped = !as_npy && type->big_endian;
    char header[NPY_WRITTEN_HEADER_BYTES];
    npy_format(type, count, header);
    size_t header_bytes = as_npy ? sizeof header : 0;
    TRY(output_open(path, header_bytes + count * element_bytes));
    return output_write(header, header_bytes);
}

riffle_status array_output_write(char *elements, size_t count)
{
    if (swapped) swap_bytes(elements, count, element_bytes);
    return output_write(elements, count * element_bytes);
}
