#include "input.h"

#include "npy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool has_npy_suffix(const char *path)
{
    size_t length = strlen(path);
    return length >= 4 && strcasecmp(path + length - 4, ".npy") == 0;
}

/* Stops early only at the end of the file. */
static riffle_status read_up_to(const input_file *input, void *buffer, size_t bytes, size_t *got)
{
    for (*got = 0; *got < bytes;) {
        ssize_t result = read(input->descriptor, (char *)buffer + *got, bytes - *got);
        if (result == 0) break;
        if (result < 0 && errno != EINTR) return fail("cannot read: %s", strerror(errno));
        if (result > 0) *got += (size_t)result;
    }
    return RIFFLE_OK;
}

static riffle_status read_exactly(const input_file *input, void *buffer, size_t bytes,
                                  const char *part)
{
    size_t got;
    TRY(read_up_to(input, buffer, bytes, &got));
    return got == bytes ? RIFFLE_OK : fail("the file is truncated: it ends within its %s", part);
}

/* Continues after the magic string. */
static riffle_status read_npy_header(const input_file *input, npy_header *header,
                                     size_t *header_bytes)
{
    uint8_t version[2];
    TRY(read_exactly(input, version, sizeof version, "header"));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return fail("it has .npy version %d.%d; Riffle reads 1.0, 2.0 and 3.0", version[0],
                    version[1]);
    size_t length = 0, length_bytes = version[0] == 1 ? 2 : 4;
    TRY(read_exactly(input, &length, length_bytes, "header"));
    if (length > NPY_MAX_HEADER_BYTES)
        return fail("its header of %zu bytes is past the limit of 1 MiB", length);
    *header_bytes = NPY_MAGIC_BYTES + sizeof version + length_bytes + length;
    char *text = calloc(1, length + 1);
    if (!text) return riffle_fail_memory(length);
    riffle_status status = read_exactly(input, text, length, "header");
    if (status == RIFFLE_OK) status = npy_parse(text, header);
    free(text);
    return status;
}

static riffle_status open_npy(input_file *input, const struct stat *file, const file_type *raw_type)
{
    npy_header header;
    size_t header_bytes;
    TRY(read_npy_header(input, &header, &header_bytes));
    size_t needed = header.count * riffle_type_bytes(header.type.type);
    size_t present = S_ISREG(file->st_mode) ? (size_t)file->st_size - header_bytes : needed;
    if (present < needed)
        return fail("the file is truncated: its header promises %zu bytes of data, but it has %zu",
                    needed, present);
    if (present > needed)
        return fail("%zu bytes follow its array and would be lost; save one array to a file",
                    present - needed);
    if (header.rank != 1)
        return fail("its array has %zu dimensions, but must have one", header.rank);
    if (raw_type && strcmp(raw_type->name, header.type.name) != 0)
        return fail("its type is %s, but --dtype is %s", header.type.name, raw_type->name);
    input->type = header.type;
    input->count = header.count;
    return RIFFLE_OK;
}

static riffle_status open_raw(input_file *input, const struct stat *file, const file_type *type)
{
    size_t bytes = (size_t)file->st_size, element_bytes = riffle_type_bytes(type->type);
    if (!S_ISREG(file->st_mode) || lseek(input->descriptor, 0, SEEK_SET) != 0)
        return fail("raw input must be a regular file, so that its length is known");
    if (!element_bytes || bytes % element_bytes)
        return fail("the file is truncated or mistyped: its %zu bytes are no whole number of %s",
                    bytes, type->name);
    input->type = *type;
    input->count = bytes / element_bytes;
    return RIFFLE_OK;
}

static riffle_status recognize(input_file *input, const file_type *raw_type)
{
    struct stat file;
    if (input->descriptor < 0 || fstat(input->descriptor, &file) != 0)
        return fail("cannot open: %s", strerror(errno));
    char magic[NPY_MAGIC_BYTES] = "";
    size_t got;
    TRY(read_up_to(input, magic, sizeof magic, &got));
    input->is_npy = memcmp(magic, NPY_MAGIC, sizeof magic) == 0;
    if (input->is_npy) return open_npy(input, &file, raw_type);
    if (raw_type && !has_npy_suffix(input->path)) return open_raw(input, &file, raw_type);
    if (memcmp(magic, NPY_MAGIC, got) == 0)
        return fail("the file is %s", got ? "truncated: it ends within its header" : "empty");
    if (memcmp(magic, "PK\3\4", 4) == 0)
        return fail("it is an .npz or zip archive; unpack the .npy files from it");
    if (magic[0] == '\x80' && magic[1] >= 2 && magic[1] <= 5 && !raw_type)
        return fail("it looks pickled and is not a .npy file; write it with numpy.save, or if it "
                    "is raw binary, give --dtype");
    return fail(raw_type ? "it is not a .npy file; raw binary needs another suffix"
                         : "it is not a .npy file; for raw binary, give --dtype");
}

static riffle_status naming(const input_file *input, riffle_status status)
{
    return status == RIFFLE_OK ? status
                               : riffle_fail(status, "%s: %s", input->path, riffle_last_error());
}

riffle_status input_open(input_file *input, const char *path, const char *dtype)
{
    file_type raw_type;
    *input = (input_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    int reason = errno;
    if (dtype) TRY(type_from_option(dtype, &raw_type));
    errno = reason;
    TRY(naming(input, recognize(input, dtype ? &raw_type : NULL)));
    input->unread = input->count;
    return RIFFLE_OK;
}

static riffle_status check_end(const input_file *input)
{
    char extra;
    size_t got;
    TRY(read_up_to(input, &extra, 1, &got));
    return got ? fail("more bytes follow its array and would be lost") : RIFFLE_OK;
}

riffle_status input_read(input_file *input, char *elements, size_t count)
{
    size_t element_bytes = riffle_type_bytes(input->type.type);
    TRY(naming(input, read_exactly(input, elements, count * element_bytes, "data")));
    if (input->type.big_endian) swap_bytes(elements, count, element_bytes);
    input->unread -= count;
    /* Only now is it known of a pipe, or of a file that is still being written. */
    return input->unread ? RIFFLE_OK : naming(input, check_end(input));
}

void input_close(input_file *input)
{
    if (input->descriptor >= 0) close(input->descriptor);
    input->descriptor = -1;
}

void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}
