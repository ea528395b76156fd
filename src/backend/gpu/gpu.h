/* What the launch logic of every GPU operation shares. */
#ifndef RIFFLE_GPU_GPU_H
#define RIFFLE_GPU_GPU_H

#include "backend/fault.h"
#include "backend/gpu/driver.h"
#include "backend/queue.h"

typedef struct riffle_logged_input {
    riffle_checked_input input;
    size_t words;
} riffle_logged_input;

/* Kernels report faults into 32-bit words, all ones until then, because OpenCL 1.2 has no wider
 * atomics. A checked input has one word for a bad length, and one for the lowest flawed index
 * within each 2^31 keys. */
typedef struct riffle_fault_log {
    riffle_block block;
    uint32_t *words;             /* the host's copy */
    riffle_logged_input *inputs; /* in the order of their words */
    size_t word_count, input_count, capacity;
} riffle_fault_log;

typedef struct riffle_gpu_queue {
    riffle_queue base;
    riffle_fault_log faults;
} riffle_gpu_queue;

static inline riffle_gpu *riffle_gpu_of(const riffle_gpu_queue *queue)
{
    return (riffle_gpu *)queue->base.device;
}

/* Enough for an input of that many keys. */
size_t riffle_fault_words(size_t keys);
/* Makes room for that many more words, which may wait for the queue. */
riffle_status riffle_faults_reserve(riffle_gpu_queue *queue, size_t words);
/* The input's words, out of reserved room. */
riffle_address riffle_faults_add(riffle_gpu_queue *queue, const riffle_checked_input *input,
                                 size_t words);
/* Once the queue is idle: reports the first fault and empties the log. */
riffle_status riffle_faults_collect(riffle_gpu_queue *queue);
void riffle_faults_free(riffle_gpu_queue *queue);

/* Generated source that starts with this and a number gets kernels/arithmetic.cl for each type
 * whose bit is set there. That keeps the text short by which a program is looked up. */
#define RIFFLE_ARITHMETIC_MARK "// arithmetic "

/* One compilation of a file in kernels/. */
typedef struct riffle_variant {
    const char *file;
    char defines[256];
    const char *generated; /* null, or source that goes between the prelude and the file */
    const struct riffle_source *programs; /* null, or those that go just before that */
} riffle_variant;

/* Of a file in kernels/. */
const char *riffle_kernel_text(const char *name);

/* Compiles on first use, through the cache on disk. `kernel` is a literal. */
riffle_status riffle_gpu_launch(riffle_gpu_queue *queue, const riffle_variant *variant,
                                const char *kernel, size_t groups, size_t group_size,
                                const riffle_arguments *arguments);

/* Refuses a launch that the device cannot run. */
riffle_status riffle_gpu_check_launch(const riffle_gpu *gpu, size_t groups, size_t group_size,
                                      size_t local_bytes);

static inline void riffle_pass_number(riffle_arguments *arguments, uint64_t number)
{
    arguments->values[arguments->count++] = number;
}

/* Matches BUFFER in kernels/prelude.cl. */
static inline void riffle_pass_address(riffle_arguments *arguments, riffle_address address)
{
    const riffle_memory *memory = riffle_memory_of(address);
    arguments->kinds[arguments->count] = memory ? memory->kind : RIFFLE_MEMORY_NONE;
    riffle_pass_number(arguments, memory ? (uintptr_t)memory->handle : 0);
    riffle_pass_number(arguments, address.offset);
}

static inline void riffle_pass_all(riffle_arguments *arguments, const riffle_address *addresses,
                                   size_t address_count, const uint64_t *numbers,
                                   size_t number_count)
{
    for (size_t i = 0; i < address_count; i++)
        riffle_pass_address(arguments, addresses[i]);
    for (size_t i = 0; i < number_count; i++)
        riffle_pass_number(arguments, numbers[i]);
}

/* The widest unit, up to 16 bytes, that divides all the sizes and offsets or-ed into `bits`. */
static inline size_t riffle_word_bytes(size_t bits)
{
    return (size_t)1 << __builtin_ctzll(bits | 16);
}

extern const riffle_kernel riffle_gpu_copy, riffle_gpu_merge, riffle_gpu_sort, riffle_gpu_quantize,
    riffle_gpu_elementwise, riffle_gpu_reduce, riffle_gpu_scan, riffle_gpu_select, riffle_gpu_take,
    riffle_gpu_histogram;

#endif
