#include "graph/splice.h"

/* More than any one node has. */
enum { MOST_NODE_STEPS = 16 };

typedef struct splicer {
    const riffle_graph *graph;
    riffle_program *program;
    uint16_t *holders; /* for each array, the step that has its latest value */
} splicer;

static uint16_t append(splicer *own, riffle_step step)
{
    own->program->steps[own->program->step_count] = step;
    return own->program->step_count++;
}

/* A new one has no holder. */
static uint16_t find_array(splicer *own, const riffle_program_array *array, riffle_type type)
{
    riffle_program *program = own->program;
    for (uint16_t a = program->array_count; a-- > 0;)
        if (riffle_same_address(program->arrays[a].address, array->address) &&
            program->steps[own->holders[a]].type == type &&
            memcmp(&program->arrays[a], array, sizeof *array) == 0)
            return a;
    program->arrays[program->array_count] = *array;
    own->holders[program->array_count] = RIFFLE_NO_STEP;
    return program->array_count++;
}

static uint16_t load(splicer *own, const riffle_program_array *array, riffle_type type)
{
    uint16_t a = find_array(own, array, type);
    if (own->holders[a] == RIFFLE_NO_STEP)
        own->holders[a] =
            append(own, (riffle_step){.code = RIFFLE_STEP_LOAD, .type = (uint8_t)type, .array = a});
    return own->holders[a];
}

static bool needs_store(const splicer *own, const riffle_node *node, riffle_address address)
{
    return address.memory &&
           (node->store_is_needed ||
            own->graph->buffers.items[riffle_buffer_of(address)].kind != RIFFLE_TEMPORARY);
}

static void store(splicer *own, const riffle_node *node, uint16_t value,
                  const riffle_program_array *array)
{
    riffle_step *steps = own->program->steps;
    uint16_t a = find_array(own, array, steps[value].type), earlier = own->holders[a];
    bool needed = needs_store(own, node, array->address);
    if (needed && earlier != RIFFLE_NO_STEP && steps[earlier].code != RIFFLE_STEP_LOAD)
        steps[earlier].array = RIFFLE_NO_ARRAY;
    steps[value].array = needed ? a : RIFFLE_NO_ARRAY;
    own->holders[a] = value;
}

static void add_sweep(splicer *own, const riffle_node *node)
{
    const riffle_program *theirs = &((const riffle_sweep_job *)node->operation.job)->program;
    uint16_t values[MOST_NODE_STEPS] = {0};
    for (size_t s = 0; s < theirs->step_count; s++) {
        riffle_step step = theirs->steps[s];
        if (step.code == RIFFLE_STEP_LOAD) {
            values[s] = load(own, &theirs->arrays[step.array], step.type);
            continue;
        }
        for (size_t k = 0; k < riffle_operand_count(step.code); k++)
            step.operands[k] = values[step.operands[k]];
        values[s] = append(own, step);
        if (step.array != RIFFLE_NO_ARRAY) store(own, node, values[s], &theirs->arrays[step.array]);
    }
    for (size_t r = 0; r < 2; r++)
        own->program->results[r] =
            theirs->results[r] == RIFFLE_NO_STEP ? RIFFLE_NO_STEP : values[theirs->results[r]];
}

static void add_product(splicer *own, const riffle_node *node)
{
    const riffle_matmul_job *job = node->operation.job;
    uint8_t type = (uint8_t)job->out_type;
    uint16_t value = append(
        own, (riffle_step){.code = RIFFLE_STEP_INCOMING, .type = type, .array = RIFFLE_NO_ARRAY});
    if (needs_store(own, node, job->out))
        value = append(own, (riffle_step){.code = RIFFLE_STEP_COPY,
                                          .type = type,
                                          .operand_type = (uint8_t)riffle_integer_type(
                                              riffle_type_bytes(type), false)});
    store(own, node, value, &(riffle_program_array){job->out});
}

static void add_top_k(splicer *own, const riffle_node *node)
{
    const riffle_touch *keys = &own->graph->touches.items[node->first_touch];
    own->program->results[0] = load(
        own, &(riffle_program_array){riffle_symbol(keys->buffer, keys->begin)}, keys->lockstep);
}

/* A step that is not needed gets 0. */
static void find_last_uses(riffle_program *program)
{
    riffle_step *steps = program->steps;
    for (size_t s = 0; s < program->step_count; s++)
        steps[s].last_use = 0;
    for (size_t r = 0; r < 2 && program->results[r] != RIFFLE_NO_STEP; r++)
        steps[program->results[r]].last_use = RIFFLE_NO_STEP;
    for (uint16_t s = program->step_count; s-- > 0;) {
        bool stays = steps[s].code == RIFFLE_STEP_INCOMING ||
                     (steps[s].code != RIFFLE_STEP_LOAD && steps[s].array != RIFFLE_NO_ARRAY);
        if (stays && !steps[s].last_use) steps[s].last_use = s ? s : RIFFLE_NO_STEP;
        for (size_t k = 0; steps[s].last_use && k < riffle_operand_count(steps[s].code); k++)
            if (!steps[steps[s].operands[k]].last_use) steps[steps[s].operands[k]].last_use = s;
    }
}

/* The CPU can then gather the array before all steps, and so need not interrupt them. */
static bool wants_new_slot(const riffle_program *program, const riffle_step *step)
{
    enum { PLENTY_OF_SLOTS = 8 };
    return step->code == RIFFLE_STEP_LOAD && program->arrays[step->array].rank &&
           program->slot_count < PLENTY_OF_SLOTS;
}

/* Drops the steps and arrays that lead nowhere, and lets values that are done with share slots.
 * `spare` has three numbers for each step. */
static void compact(riffle_program *program, uint16_t *spare)
{
    size_t count = program->step_count, arrays = program->array_count;
    uint16_t *new_steps = spare, *new_arrays = spare + count, *busy_until = spare + 2 * count;
    find_last_uses(program);
    memset(new_arrays, 0, arrays * sizeof *new_arrays);
    for (size_t s = 0; s < count; s++)
        if (program->steps[s].last_use && program->steps[s].array != RIFFLE_NO_ARRAY)
            new_arrays[program->steps[s].array] = 1;
    program->array_count = program->step_count = program->slot_count = program->widest = 0;
    for (size_t a = 0; a < arrays; a++)
        if (new_arrays[a])
            program->arrays[new_arrays[a] = program->array_count++] = program->arrays[a];
    for (size_t s = 0; s < count; s++) {
        riffle_step step = program->steps[s];
        uint16_t last_use = step.last_use;
        if (!last_use) continue;
        for (size_t k = 0; k < riffle_operand_count(step.code); k++)
            step.operands[k] = new_steps[step.operands[k]];
        if (step.array != RIFFLE_NO_ARRAY) step.array = new_arrays[step.array];
        step.slot = wants_new_slot(program, &step) ? program->slot_count : 0;
        while (step.code != RIFFLE_STEP_CONSTANT && step.slot < program->slot_count &&
               busy_until[step.slot] >= s)
            step.slot++;
        if (step.code != RIFFLE_STEP_CONSTANT) {
            busy_until[step.slot] = last_use;
            program->slot_count += step.slot == program->slot_count;
        }
        program->widest = (uint16_t)max_size(program->widest, riffle_type_bytes(step.type));
        program->given_count += step.code > RIFFLE_STEP_CAST;
        program->steps[new_steps[s] = program->step_count++] = step;
    }
    for (riffle_step *step = program->steps; step < program->steps + program->step_count; step++)
        if (step->last_use != RIFFLE_NO_STEP) step->last_use = new_steps[step->last_use];
    for (size_t r = 0; r < 2 && program->results[r] != RIFFLE_NO_STEP; r++)
        program->results[r] = new_steps[program->results[r]];
}

void riffle_spliced_free(riffle_spliced *spliced) { free(spliced->sweep.program.arrays); }

riffle_status riffle_splice(const riffle_graph *graph, uint32_t first, size_t count,
                            riffle_spliced *spliced)
{
    const riffle_node *nodes = graph->nodes.items, *last_sweep = NULL;
    *spliced = (riffle_spliced){.sweep = {.name = "matmul", .argument = "the product"}};
    size_t most_steps = 0;
    for (uint32_t n = first, left = (uint32_t)count; left--; n = nodes[n].next_in_chain) {
        riffle_opcode code = (spliced->last = &nodes[n])->operation.code;
        *(code == RIFFLE_OP_MATMUL  ? &spliced->product
          : code == RIFFLE_OP_TOP_K ? &spliced->top_k
                                    : &last_sweep) = &nodes[n];
        most_steps += riffle_is_sweep(code)
                          ? ((const riffle_sweep_job *)nodes[n].operation.job)->program.step_count
                          : 2;
    }
    if (last_sweep) spliced->sweep = *(const riffle_sweep_job *)last_sweep->operation.job;
    riffle_program *program = &spliced->sweep.program;
    *program = (riffle_program){.count = program->count,
                                .length = program->length,
                                .results = {RIFFLE_NO_STEP, RIFFLE_NO_STEP}};
    size_t bytes =
        most_steps * (sizeof(riffle_program_array) + sizeof(riffle_step) + 3 * sizeof(uint16_t));
    if (!(program->arrays = malloc(bytes + 1))) return riffle_fail_memory(bytes);
    program->steps = (riffle_step *)(program->arrays + most_steps);
    splicer own = {graph, program, (uint16_t *)(program->steps + most_steps)};
    /* The product follows no node of its chain, so it can come first. */
    if (spliced->product) {
        const riffle_matmul_job *job = spliced->product->operation.job;
        program->count = job->rows * job->columns;
        add_product(&own, spliced->product);
    }
    for (uint32_t n = first, left = (uint32_t)count; left--; n = nodes[n].next_in_chain)
        if (riffle_is_sweep(nodes[n].operation.code)) add_sweep(&own, &nodes[n]);
    if (spliced->top_k) add_top_k(&own, spliced->top_k);
    compact(program, own.holders);
    return RIFFLE_OK;
}
