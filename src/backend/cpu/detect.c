/* Finds out, once, what processor this is and which kernels it can run. */
#include "backend/cpu/cpu.h"
#include "backend/cpu/memory_limit.h"
#include "backend/cpu/number_kernels.h"
#include "backend/cpu/sorted_kernels.h"
#include "base/pool.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* What one compilation of kernels/ gives. */
typedef struct kernel_set {
    const riffle_cpu_kernels *keys;
    const riffle_number_kernels *const *numbers;
    const riffle_sorted_kernels *sorted;
} kernel_set;

#define EACH_WIDTH(EACH, isa) EACH(isa##_8) EACH(isa##_16) EACH(isa##_32) EACH(isa##_64)
#define DECLARE_SET(suffix)                                            \
    extern const riffle_cpu_kernels riffle_kernels_##suffix;           \
    extern const riffle_sorted_kernels riffle_sorted_kernels_##suffix; \
    extern const riffle_number_kernels *const riffle_numbers_##suffix[];
#define SET(suffix) \
    {&riffle_kernels_##suffix, riffle_numbers_##suffix, &riffle_sorted_kernels_##suffix},
#define KERNELS(isa)         \
    {                        \
        EACH_WIDTH(SET, isa) \
    }

EACH_WIDTH(DECLARE_SET, portable)
EACH_WIDTH(DECLARE_SET, neon)
EACH_WIDTH(DECLARE_SET, avx2)
EACH_WIDTH(DECLARE_SET, avx512)

static const char *const isa_names[RIFFLE_ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};

static const kernel_set isa_kernels[RIFFLE_ISA_COUNT][4] = {
    [RIFFLE_PORTABLE] = KERNELS(portable),
#if defined(__x86_64__)
    [RIFFLE_AVX2] = KERNELS(avx2),
    [RIFFLE_AVX512] = KERNELS(avx512),
#elif defined(__aarch64__)
    [RIFFLE_NEON] = KERNELS(neon),
#endif
};

riffle_cpu riffle_this_cpu;
static riffle_error detection_error;

#if defined(__x86_64__)

/* These mirror the compiler flags in cmake/kernels.cmake. */
static bool can_run(riffle_isa candidate)
{
    __builtin_cpu_init();
    unsigned unused, features = 0; /* Clang's builtin does not know F16C */
    __get_cpuid(1, &unused, &unused, &features, &unused);
    bool avx2 = features & bit_F16C && __builtin_cpu_supports("avx2") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                __builtin_cpu_supports("popcnt");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
    return candidate == RIFFLE_PORTABLE || (candidate == RIFFLE_AVX2 && avx2) ||
           (candidate == RIFFLE_AVX512 && avx512);
}

static void name_processor(riffle_device_info *info)
{
    unsigned brand[13] = {0}, signature = 0, unused;
    for (size_t leaf = 0; leaf < 3; leaf++) {
        unsigned *words = brand + 4 * leaf;
        __get_cpuid(0x80000002 + (unsigned)leaf, words, words + 1, words + 2, words + 3);
    }
    sscanf((const char *)brand, " %127[^\n]", info->model);
    for (size_t end = strlen(info->model); end > 0 && info->model[end - 1] == ' '; end--)
        info->model[end - 1] = '\0';

    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    unsigned model = (signature >> 4 & 0xF) | (signature >> 12 & 0xF0);
    int zen = !__builtin_cpu_is("amd") ? 0
              : family == 0x17         ? (model < 0x30 ? 1 : 2)
              : family == 0x19         ? (__builtin_cpu_supports("avx512f") ? 4 : 3)
              : family == 0x1A         ? 5
                                       : 0;
    if (zen)
        snprintf(info->architecture, sizeof info->architecture, "zen%d", zen);
    else
        snprintf(info->architecture, sizeof info->architecture, "x86-%u-%u", family, model);
}

#else

#include <sys/utsname.h>

static bool can_run(riffle_isa candidate) { return isa_kernels[candidate][0].keys != NULL; }

static void name_processor(riffle_device_info *info)
{
    struct utsname system;
    uname(&system);
    snprintf(info->model, sizeof info->model, "%.31s processor", system.machine);
    snprintf(info->architecture, sizeof info->architecture, "%.31s", system.machine);
}

#endif

static size_t read_cache_number(int index, const char *attribute)
{
    char path[96], text[32] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, attribute);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    size_t number = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return number;
}

/* From the kernel, because sysconf can be far off in a virtual machine. */
static void read_cache_sizes(riffle_cpu *cpu)
{
    cpu->private_cache_bytes = (size_t)512 << 10;
    cpu->shared_cache_bytes = (size_t)8 << 20;
    size_t level, kibibytes;
    for (int i = 0;
         (level = read_cache_number(i, "level")) && (kibibytes = read_cache_number(i, "size"));
         i++) {
        if (level == 2) cpu->private_cache_bytes = kibibytes << 10;
        if (level >= 2) cpu->shared_cache_bytes = kibibytes << 10;
    }
}

static riffle_status choose_isa(riffle_isa *chosen)
{
    const char *cap = getenv("RIFFLE_ISA");
    int level = RIFFLE_ISA_COUNT - 1;
    while (cap && *cap && level >= 0 && strcasecmp(cap, isa_names[level]) != 0)
        level--;
    if (level < 0)
        return riffle_fail(RIFFLE_ERROR_SETTING,
                           "RIFFLE_ISA is '%s'; it must be portable, neon, avx2 or avx512", cap);
    while (level > RIFFLE_PORTABLE && !can_run((riffle_isa)level))
        level--;
    *chosen = (riffle_isa)level;
    return RIFFLE_OK;
}

uint64_t riffle_lane_orders[256];

static void fill_lane_orders(void)
{
    for (unsigned mask = 0; mask < 256; mask++)
        for (uint64_t turn = 0, place = 0; turn < 16; turn++)
            if ((mask >> turn % 8 & 1) == turn / 8)
                riffle_lane_orders[mask] |= turn % 8 << 8 * place++;
}

static void detect(void)
{
    fill_lane_orders();
    riffle_isa chosen = RIFFLE_PORTABLE;
    riffle_error_keep(&detection_error, choose_isa(&chosen));
    riffle_error_keep(&detection_error, riffle_pool_check_settings());
    riffle_cpu *cpu = &riffle_this_cpu;
    cpu->isa = chosen;
    for (size_t width = 0; width < COUNT_OF(cpu->kernels); width++) {
        cpu->kernels[width] = isa_kernels[chosen][width].keys;
        cpu->sorted[width] = isa_kernels[chosen][width].sorted;
    }
    for (riffle_type type = RIFFLE_BOOL; type < RIFFLE_BYTES; type++)
        cpu->numbers[type] =
            isa_kernels[chosen][floor_log2(riffle_type_bytes(riffle_working_type(type)))]
                .numbers[type];
    read_cache_sizes(cpu);

    riffle_device_info *info = &cpu->device.info;
    *info = (riffle_device_info){.name = "cpu", .alignment = CACHE_LINE};
    name_processor(info);
    size_t length = strlen(info->architecture);
    snprintf(info->architecture + length, sizeof info->architecture - length, "/%s",
             isa_names[chosen]);
    snprintf(info->driver, sizeof info->driver, "%s", isa_names[chosen]);
    info->memory_bytes = riffle_memory_limit("");
    cpu->device.memory_kinds = 1U << RIFFLE_MEMORY_HOST;
    cpu->device.backend = &riffle_cpu_backend;
    riffle_target_init(&cpu->device.target, info->model, info->architecture, NULL);
    atomic_store(&cpu->is_ready, detection_error.status == RIFFLE_OK);
}

riffle_device *riffle_cpu_device(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    return &riffle_this_cpu.device;
}

riffle_status riffle_cpu_devices(riffle_device_list *list)
{
    static riffle_device *devices[] = {&riffle_this_cpu.device};
    *list = (riffle_device_list){devices, 1};
    if (atomic_load(&riffle_this_cpu.is_ready)) return RIFFLE_OK;
    riffle_cpu_device();
    return riffle_error_raise(&detection_error);
}
