/* conformance DEVICE [EFFORT [WORD]]: runs the tests whose names contain WORD. */
#include "harness.h"

#include <setjmp.h>
#include <stdarg.h>

enum { PASSED, FAILED, SKIPPED, EXIT_SKIPPED = 77 };

riffle_device *device;
riffle_stream *stream;
bool on_cpu;
size_t effort = 100;

static test *tests, **last_test = &tests;
static jmp_buf test_end;
static char current_case[512];
static uint64_t random_state;

void register_test(test *entry)
{
    *last_test = entry;
    last_test = &entry->next;
}

void describe_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail_test(const char *file, int line, const char *what)
{
    printf("%s:%d: %s\n  case: %s\n  last error: %s\n", file, line, what, current_case,
           riffle_last_error());
    longjmp(test_end, FAILED);
}

void skip_test(const char *reason)
{
    printf("  %s\n", reason);
    longjmp(test_end, SKIPPED);
}

riffle_status finished(riffle_status status)
{
    return status == RIFFLE_OK ? riffle_stream_synchronize(stream) : status;
}

/* SplitMix64. */
uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

size_t random_below(size_t limit) { return limit ? random_bits() % limit : 0; }

static int run_test(const test *entry)
{
    const char *seed = getenv("CONFORMANCE_SEED");
    random_state = seed ? strtoull(seed, NULL, 10) : 0;
    current_case[0] = '\0';
    switch (setjmp(test_end)) {
    case FAILED: return FAILED;
    case SKIPPED: return SKIPPED;
    default: break;
    }
    CHECK_OK(riffle_stream_create(device, &stream));
    CHECK_OK(riffle_set_threads(0));
    entry->run();
    CHECK_OK(riffle_stream_synchronize(stream));
    return PASSED;
}

int main(int count, char **arguments)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    const char *name = count > 1 ? arguments[1] : "cpu", *isa = getenv("RIFFLE_ISA");
    if (count > 2) effort = strtoull(arguments[2], NULL, 10);
    if (riffle_device_find(name, &device) != RIFFLE_OK) {
        printf("%s\n", riffle_last_error());
        return EXIT_FAILURE;
    }
    const riffle_device_info *info = riffle_device_describe(device);
    on_cpu = strcmp(info->name, "cpu") == 0;
    if (on_cpu && isa && strcmp(isa, info->driver) != 0) {
        printf("skipped: this processor lacks %s\n", isa);
        return EXIT_SKIPPED;
    }
    printf("%s: %s, %s\n", info->name, info->model, info->driver);

    int outcomes[3] = {0};
    for (const test *entry = tests; entry; entry = entry->next) {
        if (count > 3 && !strstr(entry->name, arguments[3])) continue;
        int outcome = run_test(entry);
        riffle_set_allocator(NULL, NULL);
        riffle_set_allocator(device, NULL);
        release_arrays();
        riffle_stream_destroy(stream);
        stream = NULL;
        printf("%s %s\n", (const char *[]){"ok", "FAILED", "skipped"}[outcome], entry->name);
        outcomes[outcome]++;
    }
    printf("%d passed, %d failed, %d skipped\n", outcomes[PASSED], outcomes[FAILED],
           outcomes[SKIPPED]);
    return outcomes[FAILED] || !outcomes[PASSED] ? EXIT_FAILURE : EXIT_SUCCESS;
}
