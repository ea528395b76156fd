/* Each step's kernel runs over the whole groups of a tile. Dense arrays are read and written where
 * they lie, and other values live in slots. The last few elements go through the slots alone, so
 * that no kernel reaches outside an array. */
#include "backend/cpu/evaluate.h"

#include "backend/cpu/move_item.h"

#define GROUP_BYTES (RIFFLE_GROUP * sizeof(uint64_t))

/* A step's value for the tile that starts at element i is at base + i * stride. */
typedef struct riffle_place {
    uintptr_t base;
    uint8_t stride, bytes;
    bool repeats;    /* one group, made when the evaluator starts */
    unsigned moving; /* as its kernel wants it */
    riffle_step_kernel *kernel;
} place;

static bool repeats(const riffle_program *program, const riffle_step *step)
{
    return step->code == RIFFLE_STEP_CONSTANT ||
           (step->code == RIFFLE_STEP_LOAD && riffle_is_one_element(&program->arrays[step->array]));
}

static size_t places_bytes(const riffle_program *program)
{
    return round_up(program->step_count * sizeof(place), CACHE_LINE);
}

/* A line more than a tile, lest all slots fall into the same sets of the cache. */
static size_t slot_bytes(const riffle_program *program)
{
    return RIFFLE_TILE * program->widest + CACHE_LINE;
}

size_t riffle_evaluator_scratch(const riffle_program *program)
{
    size_t bytes = places_bytes(program) + program->slot_count * slot_bytes(program);
    for (size_t s = 0; s < program->step_count; s++)
        bytes += repeats(program, &program->steps[s]) ? GROUP_BYTES : 0;
    return bytes > RIFFLE_EVALUATOR_ROOM ? bytes : 0;
}

static char *slot_of(const riffle_evaluator *evaluator, const riffle_step *step)
{
    return evaluator->slots + step->slot * slot_bytes(evaluator->program);
}

ALWAYS_INLINE void gather_sized(char *to, const char *from, ptrdiff_t stride, size_t count,
                                size_t bytes)
{
    uint64_t item;
    if (stride == 0) {
        memcpy(&item, from, bytes);
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * bytes, &item, bytes);
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * bytes, from + (ptrdiff_t)i * stride, bytes);
    }
}

ALWAYS_INLINE void gather_line(char *to, const char *from, ptrdiff_t stride, size_t count,
                               size_t bytes)
{
    if (stride == (ptrdiff_t)bytes)
        move_item(to, from, count * bytes);
    else if (bytes == 4)
        gather_sized(to, from, stride, count, 4);
    else if (bytes == 8)
        gather_sized(to, from, stride, count, 8);
    else if (bytes == 2)
        gather_sized(to, from, stride, count, 2);
    else
        gather_sized(to, from, stride, count, 1);
}

static void gather(const riffle_program_array *array, size_t bytes, size_t begin, size_t count,
                   char *to)
{
    size_t position[RIFFLE_MAX_RANK], last = array->rank - 1;
    uintptr_t line = (uintptr_t)riffle_host_pointer(array->address);
    for (size_t axis = array->rank; axis-- > 0; begin /= array->shape[axis]) {
        position[axis] = begin % array->shape[axis];
        line += axis == last ? 0 : position[axis] * (size_t)array->strides[axis];
    }
    for (size_t first = position[last]; count; first = 0) {
        size_t length = min_size(count, array->shape[last] - first);
        gather_line(to, (const char *)(line + first * (size_t)array->strides[last]),
                    array->strides[last], length, bytes);
        to += length * bytes;
        count -= length;
        for (size_t axis = last; axis-- > 0; position[axis] = 0) {
            line += (size_t)array->strides[axis];
            if (++position[axis] < array->shape[axis]) break;
            line -= array->shape[axis] * (size_t)array->strides[axis];
        }
    }
}

static void fill_group(char *group, const void *item, size_t bytes)
{
    uint64_t word = (uint64_t)riffle_load_signed(item, bytes) & UINT64_MAX >> (64 - 8 * bytes);
    for (size_t bits = 8 * bytes; bits < 64; bits *= 2)
        word |= word << bits;
    for (size_t i = 0; i < RIFFLE_GROUP * bytes; i += CACHE_LINE)
        gather_sized(group + i, (const char *)&word, 0, CACHE_LINE / sizeof word, sizeof word);
}

void riffle_evaluator_start(riffle_evaluator *evaluator, const riffle_program *program,
                            riffle_storing storing, char *scratch)
{
    char *room = scratch ? scratch : evaluator->room;
    evaluator->program = program;
    evaluator->places = (place *)room;
    evaluator->slots = room + places_bytes(program);
    evaluator->storing = storing;
    evaluator->computed_steps = 0;
    char *group = evaluator->slots + program->slot_count * slot_bytes(program);
    for (size_t s = 0; s < program->step_count; s++) {
        const riffle_step *step = &program->steps[s];
        const riffle_program_array *array =
            step->array == RIFFLE_NO_ARRAY ? NULL : &program->arrays[step->array];
        place *own = &evaluator->places[s];
        *own = (place){(uintptr_t)slot_of(evaluator, step),
                       .bytes = (uint8_t)riffle_type_bytes(step->type)};
        if (repeats(program, step)) {
            fill_group(group,
                       array ? riffle_host_pointer(array->address) : (const char *)&step->bits,
                       own->bytes);
            own->base = (uintptr_t)group;
            own->repeats = true;
            group += GROUP_BYTES;
        } else if (array &&
                   (step->code == RIFFLE_STEP_LOAD ? !array->rank : storing == RIFFLE_STORE)) {
            own->base = (uintptr_t)riffle_host_pointer(array->address);
            own->stride = own->bytes;
        }
        if (step->code > RIFFLE_STEP_CAST) continue;
        const riffle_number_kernels *kernels = riffle_numbers(step->operand_type);
        own->kernel = step->code == RIFFLE_STEP_CAST ? kernels->casts[step->type]
                                                     : kernels->functions[step->code];
        for (size_t k = 0; k < riffle_operand_count(step->code); k++)
            own->moving |= (unsigned)!evaluator->places[step->operands[k]].repeats << k;
        evaluator->computed_steps++;
    }
}

static char *at(const place *own, size_t element)
{
    return (char *)(own->base + element * own->stride);
}

static char *stored_at(const riffle_program *program, const riffle_step *step, size_t element)
{
    return riffle_element(program->arrays[step->array].address, element,
                          riffle_type_bytes(step->type));
}

/* The hardware fetches ahead only while an array is being read, which is during one step. Loads
 * come early, so their search is short. */
static void prefetch_share(const riffle_evaluator *evaluator, size_t begin, size_t share)
{
    enum { SEARCHED_STEPS = 16 };
    const riffle_program *program = evaluator->program;
    for (size_t s = 0; s < min_size(program->step_count, SEARCHED_STEPS); s++) {
        const place *own = &evaluator->places[s];
        if (program->steps[s].code != RIFFLE_STEP_LOAD) continue;
        for (size_t offset = share * CACHE_LINE; offset < RIFFLE_TILE * own->stride;
             offset += evaluator->computed_steps * CACHE_LINE)
            __builtin_prefetch((const void *)(own->base + begin * own->stride + offset));
    }
}

static void run_groups(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    const riffle_program *program = evaluator->program;
    const place *places = evaluator->places;
    bool looks_ahead = evaluator->computed_steps > 1 &&
                       program->count * program->widest > riffle_this_cpu.private_cache_bytes;
    for (size_t s = 0, share = 0; s < program->step_count; s++) {
        const riffle_step *step = &program->steps[s];
        const place *own = &places[s];
        if (own->kernel) {
            if (looks_ahead) prefetch_share(evaluator, begin + count, share++);
            own->kernel(at(&places[step->operands[0]], begin),
                        at(&places[step->operands[1]], begin),
                        at(&places[step->operands[2]], begin), at(own, begin), count / RIFFLE_GROUP,
                        own->moving);
        } else if (step->code == RIFFLE_STEP_LOAD) {
            if (!own->stride && !own->repeats)
                gather(&program->arrays[step->array], own->bytes, begin, count, at(own, begin));
            continue;
        }
        if (step->array != RIFFLE_NO_ARRAY && evaluator->storing == RIFFLE_STREAM_STORES)
            riffle_kernels_for(1)->stream_copy(stored_at(program, step, begin), at(own, begin),
                                               count * own->bytes, 0);
    }
}

static char *in_tail(const riffle_evaluator *evaluator, size_t s)
{
    const place *own = &evaluator->places[s];
    return own->repeats ? (char *)own->base : slot_of(evaluator, &evaluator->program->steps[s]);
}

static void run_tail(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    const riffle_program *program = evaluator->program;
    for (size_t s = 0; s < program->step_count; s++) {
        const riffle_step *step = &program->steps[s];
        const place *own = &evaluator->places[s];
        char *value = in_tail(evaluator, s);
        if (own->kernel) {
            own->kernel(in_tail(evaluator, step->operands[0]),
                        in_tail(evaluator, step->operands[1]),
                        in_tail(evaluator, step->operands[2]), value, 1, own->moving);
            if (step->array != RIFFLE_NO_ARRAY && evaluator->storing != RIFFLE_SKIP_STORES)
                memcpy(stored_at(program, step, begin), value, count * own->bytes);
        } else if (own->stride) {
            memcpy(value, at(own, begin), count * own->bytes);
        } else if (!own->repeats) {
            gather(&program->arrays[step->array], own->bytes, begin, count, value);
        }
    }
}

/* The tail goes first, since the groups leave their results in the slots. */
static void run_tile(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    const uint16_t *results = evaluator->program->results;
    size_t tail = count % RIFFLE_GROUP, whole = count - tail;
    char saved[2][GROUP_BYTES];
    if (tail) run_tail(evaluator, begin + whole, tail);
    if (!whole) return;
    for (size_t r = 0; tail && r < 2 && results[r] != RIFFLE_NO_STEP; r++)
        memcpy(saved[r], in_tail(evaluator, results[r]),
               tail * evaluator->places[results[r]].bytes);
    run_groups(evaluator, begin, whole);
    for (size_t r = 0; tail && r < 2 && results[r] != RIFFLE_NO_STEP; r++) {
        const place *own = &evaluator->places[results[r]];
        if (!own->stride) memcpy(at(own, begin) + whole * own->bytes, saved[r], tail * own->bytes);
    }
}

void riffle_evaluate_with(riffle_evaluator *evaluator, size_t begin, size_t count,
                          const char *incoming)
{
    const riffle_program *program = evaluator->program;
    place *places = evaluator->places;
    if (incoming) {
        places->stride = places->bytes;
        places->base = (uintptr_t)incoming - begin * places->bytes;
    }
    if (evaluator->computed_steps)
        run_tile(evaluator, begin, count);
    else if (program->step_count != 1 || !places->stride)
        run_groups(evaluator, begin, count);
    for (size_t r = 0; r < 2 && program->results[r] != RIFFLE_NO_STEP; r++)
        evaluator->results[r] = at(&places[program->results[r]], begin);
}

void riffle_convert(riffle_type from_type, const char *from, riffle_type to_type, char *to,
                    size_t count)
{
    size_t from_bytes = riffle_type_bytes(from_type), to_bytes = riffle_type_bytes(to_type);
    if (from_bytes == to_bytes) {
        memcpy(to, from, count * to_bytes);
    } else if (from_type == RIFFLE_F64 && riffle_is_half(to_type)) {
        float singles[RIFFLE_TILE];
        riffle_convert(from_type, from, RIFFLE_F32, (char *)singles, count);
        riffle_convert(RIFFLE_F32, (const char *)singles, to_type, to, count);
    } else {
        riffle_step_kernel *kernel = riffle_numbers(from_type)->casts[to_type];
        size_t tail = count % RIFFLE_GROUP, whole = count - tail;
        kernel(from, from, from, to, whole / RIFFLE_GROUP, 1);
        if (!tail) return;
        _Alignas(CACHE_LINE) char before[GROUP_BYTES], after[GROUP_BYTES];
        memcpy(before, from + whole * from_bytes, tail * from_bytes);
        kernel(before, before, before, after, 1, 1);
        memcpy(to + whole * to_bytes, after, tail * to_bytes);
    }
}
