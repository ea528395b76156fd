/* The suite that every back end passes. It needs only the public API and libc, so that it also
 * runs under an emulator and on a GPU machine where nothing can be installed. */
#ifndef RIFFLE_TESTS_HARNESS_H
#define RIFFLE_TESTS_HARNESS_H

#include <riffle/riffle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

extern riffle_device *device;
extern riffle_stream *stream;
extern bool on_cpu;
extern size_t effort; /* percent of the usual number and size of random cases */

typedef struct test {
    const char *name;
    void (*run)(void);
    struct test *next;
} test;

void register_test(test *entry);

#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        static test entry = {#name, name, NULL};                   \
        register_test(&entry);                                     \
    }                                                              \
    static void name(void)

/* Both end the current test. */
_Noreturn void fail_test(const char *file, int line, const char *what);
_Noreturn void skip_test(const char *reason);

/* Says what is being tried, for the message of a failure. */
__attribute__((format(printf, 1, 2))) void describe_case(const char *format, ...);

#define CHECK(condition) ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, #condition))
#define CHECK_OK(call) CHECK((call) == RIFFLE_OK)
#define CHECK_FAILS(call, status, text) \
    (CHECK((call) == (status)), CHECK(strstr(riffle_last_error(), text)))

/* The status of a call, or else of the work that it queued. */
riffle_status finished(riffle_status status);

/* Seeded anew for every test. */
uint64_t random_bits(void);
size_t random_below(size_t limit);
#define PICK(array) ((array)[random_below(LENGTH_OF(array))])

/* Everything below lasts until release_arrays, which also runs after every test. */
void release_arrays(void);
void *host_bytes(size_t bytes);

void *destroyed_later(void (*destroy)(void *), void *object);
/* Destroys the tensor in release_arrays. */
riffle_tensor *kept(riffle_tensor *tensor);
/* A copy of `host` on the device under test, for the caller to destroy. */
riffle_tensor *tensor_of(riffle_view host);

size_t element_count(riffle_view view);
riffle_view shaped(riffle_view view, size_t rows, size_t columns);

/* A dense array like `like` on the device under test. On the CPU it touches an unmapped page at one
 * end; elsewhere it may lie within a larger tensor. */
riffle_view device_array(riffle_view like);
riffle_view to_device(riffle_view host);
/* A dense copy on the host. */
void *to_host(riffle_view view);
bool holds(riffle_view view, const void *expected);

#define ON_DEVICE(c_type, ...) \
    to_device(RIFFLE_VIEW(((c_type[]){__VA_ARGS__}), LENGTH_OF(((c_type[]){__VA_ARGS__}))))
#define ROOM_FOR(type, count) device_array(riffle_view_1d(type, NULL, count))
#define CHECK_HOLDS(view, c_type, ...) CHECK(holds(view, (c_type[]){__VA_ARGS__}))

#endif
