/* An entry is the identity with its terminating zero, the binary, and a checksum of the binary.
 * The file's name is only a hash: a hit compares the whole identity. Entries appear by renaming,
 * so processes may share the directory. */
#include "backend/gpu/cache.h"

#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_ENTRY_BYTES ((size_t)256 << 20)

/* 64-bit FNV-1a. */
static uint64_t hash_bytes(const void *data, size_t bytes)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3;
    return hash;
}

static bool entry_path(const char *identity, char path[PATH_MAX])
{
    static const char *const places[][2] = {
        {"RIFFLE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/riffle"}, {"HOME", "/.cache/riffle"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *base = secure_getenv(places[i][0]);
        if (base && *base)
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 ".kernel", base, places[i][1],
                            hash_bytes(identity, strlen(identity))) < PATH_MAX;
    }
    return false;
}

bool riffle_cache_load(const char *identity, riffle_binary *binary)
{
    char path[PATH_MAX];
    size_t bytes, start = strlen(identity) + 1;
    /* An entry is code, so one that another user could have planted does not count. */
    struct stat status;
    if (!entry_path(identity, path) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid())
        return false;
    char *entry = riffle_read_file(path, MAX_ENTRY_BYTES, &bytes);
    uint64_t checksum;
    if (entry && bytes > start + sizeof checksum && memcmp(entry, identity, start) == 0) {
        bytes -= start + sizeof checksum;
        memcpy(&checksum, entry + start + bytes, sizeof checksum);
        if (checksum == hash_bytes(entry + start, bytes)) {
            *binary = (riffle_binary){memmove(entry, entry + start, bytes), bytes};
            return true;
        }
    }
    free(entry);
    return false;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
}

void riffle_cache_store(const char *identity, riffle_binary binary)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!entry_path(identity, path)) return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return;
    uint64_t checksum = hash_bytes(binary.data, binary.bytes);
    struct iovec parts[] = {{(void *)identity, strlen(identity) + 1},
                            {binary.data, binary.bytes},
                            {&checksum, sizeof checksum}};
    bool whole =
        writev(file, parts, 3) == (ssize_t)(parts[0].iov_len + binary.bytes + sizeof checksum);
    if (close(file) != 0 || !whole || rename(draft, path) != 0) unlink(draft);
}
