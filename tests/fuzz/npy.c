/* A .npy file is refused by name, or reads to its end and has a header that can be written back. */
#include "fuzz.h"

#include "../../cli/input.h"
#include "../../cli/npy.h"

static void check_written_header(const input_file *input)
{
    enum { PREAMBLE_BYTES = 10 };
    char text[NPY_WRITTEN_HEADER_BYTES + 1] = "";
    npy_header header;
    npy_format(&input->type, input->count, text);
    REQUIRE(npy_parse(text + PREAMBLE_BYTES, &header) == RIFFLE_OK);
    REQUIRE(header.count == input->count && strcmp(header.type.name, input->type.name) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    memory_file file = file_of(data, bytes);
    input_file input;
    if (input_open(&input, file.path, NULL) == RIFFLE_OK) {
        char *keys = allocate_zeros(bytes, 1), text[KEY_TEXT_BYTES];
        REQUIRE(input_read(&input, keys, input.count) == RIFFLE_OK);
        if (input.count) format_key(input.type.type, keys, input.count - 1, text);
        check_written_header(&input);
        free(keys);
    } else {
        REQUIRE(error_names(file.path));
    }
    input_close(&input);
    close(file.descriptor);
    return 0;
}
