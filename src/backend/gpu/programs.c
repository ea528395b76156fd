/* From a variant's source to a launch: in memory, else from the cache on disk, else compiled. */
#include "backend/gpu/cache.h"
#include "backend/gpu/generate.h"
#include "base/embedded.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_KERNELS_PER_FILE = 16 };

typedef struct riffle_module {
    struct riffle_module *next;
    riffle_variant variant;
    void *module;
    struct {
        const char *name;
        void *handle;
    } kernels[MOST_KERNELS_PER_FILE];
    size_t key_bytes;
    char key[]; /* of the programs; the generated text follows */
} riffle_module;

const char *riffle_kernel_text(const char *name)
{
    const riffle_embedded_file *file = riffle_embedded_kernels;
    while (strcmp(file->name, name) != 0)
        file++;
    return file->text;
}

static const char *generated_of(const riffle_variant *variant)
{
    return variant->generated ? variant->generated : "";
}

static void print_arithmetic(FILE *file, unsigned long types)
{
    fputs(riffle_kernel_text("numbers.cl"), file);
    for (riffle_type type = RIFFLE_U8; type < RIFFLE_BYTES; type++) {
        const char *kind = type == RIFFLE_TIME64    ? "TIME"
                           : riffle_is_float(type)  ? "FLOAT"
                           : riffle_is_signed(type) ? "SIGNED"
                                                    : "UNSIGNED";
        if (types >> type & 1)
            fprintf(file,
                    "#define NUMBER %s\n#define BITS %zu\n#define KIND %s_KIND\n%s#undef "
                    "NUMBER\n#undef BITS\n#undef KIND\n",
                    riffle_type_name(type), 8 * riffle_type_bytes(type), kind,
                    riffle_kernel_text("arithmetic.cl"));
    }
}

static char *source_of(const riffle_variant *variant)
{
    char *source = NULL;
    size_t bytes, mark = strlen(RIFFLE_ARITHMETIC_MARK);
    const char *generated = generated_of(variant);
    FILE *file = open_memstream(&source, &bytes);
    if (!file) return NULL;
    fprintf(file, "%s%s", variant->defines, riffle_kernel_text("prelude.cl"));
    if (strncmp(generated, RIFFLE_ARITHMETIC_MARK, mark) == 0)
        print_arithmetic(file, strtoul(generated + mark, NULL, 10));
    if (variant->programs) riffle_print_programs(file, variant->programs);
    fprintf(file, "%s%s", generated, riffle_kernel_text(variant->file));
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed) return source;
    free(source);
    return NULL;
}

static riffle_status load_or_compile(riffle_gpu *gpu, const char *identity, const char *source,
                                     void **module)
{
    riffle_binary binary = {0};
    bool loaded =
        riffle_cache_load(identity, &binary) && gpu->driver->load(gpu, binary, module) == RIFFLE_OK;
    free(binary.data);
    if (loaded) return RIFFLE_OK;
    binary = (riffle_binary){0};
    riffle_status status = gpu->driver->compile(gpu, source, module, &binary);
    if (status == RIFFLE_OK && binary.bytes) riffle_cache_store(identity, binary);
    free(binary.data);
    return status;
}

static bool is_made_from(const riffle_module *program, const riffle_variant *variant,
                         size_t key_bytes)
{
    return program->key_bytes == key_bytes && strcmp(program->variant.file, variant->file) == 0 &&
           (!key_bytes || memcmp(program->key, variant->programs->key, key_bytes) == 0) &&
           strcmp(program->variant.defines, variant->defines) == 0 &&
           strcmp(program->variant.generated, generated_of(variant)) == 0;
}

static riffle_status find_program(riffle_gpu *gpu, const riffle_variant *variant,
                                  riffle_module **found)
{
    size_t key_bytes = variant->programs ? variant->programs->key_bytes : 0;
    for (*found = gpu->programs; *found; *found = (*found)->next)
        if (is_made_from(*found, variant, key_bytes)) return RIFFLE_OK;
    const riffle_device_info *info = &gpu->device.info;
    char *source = source_of(variant), *identity = NULL;
    if (source && asprintf(&identity, "%s\n%s\n%s\n%s\n%s", info->model, info->architecture,
                           info->driver, gpu->compiler, source) < 0)
        identity = NULL;
    size_t generated_bytes = strlen(generated_of(variant)) + 1;
    riffle_module *program = calloc(1, sizeof *program + key_bytes + generated_bytes);
    riffle_status status = identity && program
                               ? load_or_compile(gpu, identity, source, &program->module)
                               : riffle_fail_memory(sizeof *program);
    free(identity);
    free(source);
    if (status != RIFFLE_OK) {
        free(program);
        return status;
    }
    program->variant = *variant;
    program->variant.programs = NULL;
    if ((program->key_bytes = key_bytes)) memcpy(program->key, variant->programs->key, key_bytes);
    program->variant.generated =
        memcpy(program->key + key_bytes, generated_of(variant), generated_bytes);
    program->next = gpu->programs;
    *found = gpu->programs = program;
    return RIFFLE_OK;
}

static riffle_status find_kernel(riffle_gpu *gpu, const riffle_variant *variant, const char *name,
                                 void **handle)
{
    riffle_module *program;
    TRY(find_program(gpu, variant, &program));
    size_t k = 0;
    while (program->kernels[k].name && strcmp(program->kernels[k].name, name) != 0)
        k++;
    if (!program->kernels[k].name)
        TRY(gpu->driver->find_kernel(gpu, program->module, name, &program->kernels[k].handle));
    program->kernels[k].name = name;
    *handle = program->kernels[k].handle;
    return RIFFLE_OK;
}

riffle_status riffle_gpu_launch(riffle_gpu_queue *queue, const riffle_variant *variant,
                                const char *kernel, size_t groups, size_t group_size,
                                const riffle_arguments *arguments)
{
    riffle_gpu *gpu = riffle_gpu_of(queue);
    TRY(riffle_gpu_enter(gpu));
    /* The lock also covers the launch, because an OpenCL kernel object holds its arguments. */
    pthread_mutex_lock(&gpu->mutex);
    void *handle;
    riffle_status status = find_kernel(gpu, variant, kernel, &handle);
    if (status == RIFFLE_OK)
        status = gpu->driver->launch(gpu, queue->base.handle, atomic_load(&queue->base.shared),
                                     handle, groups, group_size, arguments);
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

riffle_status riffle_gpu_check_launch(const riffle_gpu *gpu, size_t groups, size_t group_size,
                                      size_t local_bytes)
{
    const char *name = gpu->device.info.name;
    if (group_size > gpu->max_group_size)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "block_size is %zu, but %s allows at most %zu",
                           group_size, name, gpu->max_group_size);
    if (local_bytes > gpu->local_bytes)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the parameters need %zu bytes of local memory, but %s has %zu",
                           local_bytes, name, gpu->local_bytes);
    if (groups > INT32_MAX)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the work needs %zu blocks, but one launch has at most %d", groups,
                           INT32_MAX);
    return RIFFLE_OK;
}
