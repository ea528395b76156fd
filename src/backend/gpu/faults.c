/* The log through which kernels report faults; see riffle_fault_log. */
#include "backend/gpu/gpu.h"

#include <stdlib.h>

#define KEYS_PER_WORD ((size_t)1 << 31)
enum { LEAST_WORDS = 4096 };

size_t riffle_fault_words(size_t keys) { return 1 + divide_up(keys, KEYS_PER_WORD); }

void riffle_faults_free(riffle_gpu_queue *queue)
{
    riffle_fault_log *log = &queue->faults;
    riffle_block_release(queue->base.device, &log->block);
    free(log->inputs);
    *log = (riffle_fault_log){0};
}

static riffle_status clear_words(riffle_gpu_queue *queue, size_t count)
{
    riffle_fault_log *log = &queue->faults;
    memset(log->words, 0xFF, count * sizeof *log->words);
    return riffle_gpu_backend.write(queue->base.device, riffle_block_address(&log->block),
                                    log->words, count * sizeof *log->words);
}

static riffle_status create_log(riffle_gpu_queue *queue, size_t capacity)
{
    riffle_fault_log *log = &queue->faults;
    size_t bytes = capacity * (sizeof *log->inputs + sizeof *log->words);
    log->inputs = malloc(bytes);
    if (!log->inputs) return riffle_fail_memory(bytes);
    log->words = (uint32_t *)(log->inputs + capacity);
    log->capacity = capacity;
    TRY(riffle_block_allocate(queue->base.device, capacity * sizeof *log->words, &log->block));
    return clear_words(queue, capacity);
}

riffle_status riffle_faults_reserve(riffle_gpu_queue *queue, size_t words)
{
    riffle_fault_log *log = &queue->faults;
    if (log->word_count + words > log->capacity) riffle_queue_drain(&queue->base);
    if (log->word_count + words <= log->capacity) return RIFFLE_OK;
    riffle_faults_free(queue);
    riffle_status status = create_log(queue, max_size(words, LEAST_WORDS));
    if (status != RIFFLE_OK) riffle_faults_free(queue);
    return status;
}

riffle_address riffle_faults_add(riffle_gpu_queue *queue, const riffle_checked_input *input,
                                 size_t words)
{
    riffle_fault_log *log = &queue->faults;
    riffle_address first =
        riffle_advance(riffle_block_address(&log->block), log->word_count * sizeof *log->words);
    log->inputs[log->input_count++] = (riffle_logged_input){*input, words};
    log->word_count += words;
    return first;
}

static riffle_status first_fault(const riffle_fault_log *log)
{
    const uint32_t *words = log->words;
    for (size_t i = 0; i < log->input_count; words += log->inputs[i++].words) {
        const riffle_checked_input *input = &log->inputs[i].input;
        if (words[0] != UINT32_MAX) return riffle_fail_length(input);
        for (size_t w = 1; w < log->inputs[i].words; w++)
            if (words[w] != UINT32_MAX)
                return riffle_fail_at(input, (w - 1) * KEYS_PER_WORD + words[w]);
    }
    return RIFFLE_OK;
}

riffle_status riffle_faults_collect(riffle_gpu_queue *queue)
{
    riffle_fault_log *log = &queue->faults;
    if (log->word_count == 0) return RIFFLE_OK;
    TRY(riffle_gpu_backend.read(queue->base.device, log->words, riffle_block_address(&log->block),
                                log->word_count * sizeof *log->words));
    riffle_status fault = first_fault(log);
    if (fault != RIFFLE_OK) TRY(clear_words(queue, log->word_count));
    log->word_count = log->input_count = 0;
    return fault;
}
