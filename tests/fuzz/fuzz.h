/* What the targets for libFuzzer share. Besides the sanitizers' findings, a broken rule aborts. */
#ifndef RIFFLE_TESTS_FUZZ_H
#define RIFFLE_TESTS_FUZZ_H

#include <riffle/riffle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

typedef struct memory_file {
    int descriptor;
    char path[32];
} memory_file;

static inline memory_file file_of(const void *data, size_t bytes)
{
    memory_file file = {.descriptor = memfd_create("fuzz", MFD_CLOEXEC)};
    REQUIRE(file.descriptor >= 0 && write(file.descriptor, data, bytes) == (ssize_t)bytes);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

static inline bool error_names(const char *path)
{
    const char *message = riffle_last_error();
    return strncmp(message, path, strlen(path)) == 0 && message[strlen(path)] == ':';
}

#endif
