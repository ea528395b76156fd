/* Each step's kernel runs over the whole groups of a tile. Dense arrays are read and written where
 * they lie, and other values live in slots. The last few elements are copied aside, so
 * that no kernel reaches outside an array. */
#include "backend/cpu/evaluate.h"

#include "backend/cpu/gather.h"
#include "backend/cpu/move_item.h"
#include "backend/cpu/translate.h"

#define GROUP_BYTES (RIFFLE_GROUP * sizeof(uint64_t))

typedef riffle_place place;

/* With room for the instructions. */
static size_t places_bytes(const riffle_program *program)
{
    return round_up(program->step_count *
                        (sizeof(place) + RIFFLE_MOST_INSTRUCTIONS * sizeof(riffle_instruction)),
                    CACHE_LINE);
}

/* A line more than a tile, lest all slots fall into the same sets of the cache. */
static size_t slot_bytes(const riffle_program *program)
{
    return RIFFLE_TILE * program->widest + CACHE_LINE;
}

static size_t band_bytes(const riffle_program *program, size_t s)
{
    const riffle_step *step = &program->steps[s];
    return step->code == RIFFLE_STEP_LOAD
               ? riffle_band_bytes(&program->arrays[step->array], riffle_type_bytes(step->type))
               : 0;
}

size_t riffle_evaluator_scratch(const riffle_program *program)
{
    size_t bytes = places_bytes(program) + program->slot_count * slot_bytes(program) +
                   program->given_count * GROUP_BYTES;
    for (size_t s = 0; program->count >= RIFFLE_LEAST_BANDED && s < program->step_count; s++)
        bytes += band_bytes(program, s);
    return bytes > RIFFLE_EVALUATOR_ROOM ? bytes : 0;
}

/* Of the repeating values that kernels read; a run takes them as numbers. */
static void fill_groups(const riffle_evaluator *evaluator)
{
    const riffle_program *program = evaluator->program;
    for (size_t s = 0; s < program->step_count;
         s = max_size(s, evaluator->places[s].last_run) + 1) {
        for (size_t k = 0;
             !evaluator->places[s].last_run && k < riffle_operand_count(program->steps[s].code);
             k++) {
            size_t operand = program->steps[s].operands[k];
            const place *own = &evaluator->places[operand];
            if (own->repeats)
                riffle_kernels_for(own->bytes)
                    ->fill((char *)own->base, RIFFLE_GROUP, (int64_t)own->bits);
        }
    }
}

static riffle_instruction *find_last_store(const riffle_evaluator *evaluator)
{
    const riffle_program *program = evaluator->program;
    size_t last = program->step_count - 1U;
    const riffle_step *step = &program->steps[last];
    if (program->results[0] != last || step->array != RIFFLE_NO_ARRAY ||
        !riffle_is_float(step->type))
        return NULL;
    for (size_t s = 0; s < last; s++) {
        if (evaluator->places[s].last_run != last) continue;
        riffle_instruction *store = evaluator->places[s].instructions;
        while (store->source != last)
            store++;
        return store;
    }
    return NULL;
}

/* Whether the program is one pass, in which only the last step's value may need a slot. */
static bool is_one_pass_in_arrays(const riffle_evaluator *evaluator)
{
    const place *places = evaluator->places, *pass = NULL;
    size_t last = evaluator->program->step_count - 1U;
    for (const place *own = places; own <= places + last; own++) {
        if (!own->kernel && !own->stride && !own->repeats) return false;
        if (own->kernel && !pass) pass = own;
    }
    if (!pass || evaluator->computed_steps == 1) return pass == places + last;
    if (pass->last_run != last) return false;
    const riffle_instruction *next = pass->instructions;
    while (next->source == RIFFLE_NO_STEP || (next->source != last && places[next->source].stride))
        next++;
    return next->source == last;
}

bool riffle_stores_in_place(const riffle_program *program)
{
    const riffle_step *end = program->steps + program->step_count;
    for (const riffle_step *store = program->steps; store < end; store++)
        for (const riffle_step *load = program->steps;
             store->code != RIFFLE_STEP_LOAD && store->array != RIFFLE_NO_ARRAY && load < end;
             load++)
            if (load->code == RIFFLE_STEP_LOAD &&
                riffle_same_address(program->arrays[load->array].address,
                                    program->arrays[store->array].address))
                return true;
    return false;
}

static void start_bands(riffle_evaluator *evaluator, char *room)
{
    for (size_t s = 0; s < evaluator->program->step_count; s++) {
        size_t bytes = band_bytes(evaluator->program, s);
        if (bytes) evaluator->places[s].band = riffle_start_band(room);
        room += bytes;
    }
}

/* Returns the end of the groups. It works on copies, which no store to a place can change. */
static char *find_places(riffle_evaluator *evaluator, bool *has_repeats)
{
    const riffle_program program = *evaluator->program;
    const size_t stride = slot_bytes(&program);
    const bool stores = evaluator->storing == RIFFLE_STORE;
    place *places = evaluator->places;
    char *slots = evaluator->slots, *group = slots + program.slot_count * stride;
    evaluator->gathers_early = false;
    for (size_t s = 0, used_slots = 0; s < program.step_count; s++) {
        const riffle_step step = program.steps[s];
        const riffle_program_array *array =
            step.array == RIFFLE_NO_ARRAY ? NULL : &program.arrays[step.array];
        place *own = &places[s];
        bool is_load = step.code == RIFFLE_STEP_LOAD;
        char *slot = slots + step.slot * stride;
        *own = (place){(uintptr_t)slot, slot, .bytes = (uint8_t)riffle_type_bytes(step.type)};
        if (step.code > RIFFLE_STEP_CAST) {
            own->tail = group;
            group += GROUP_BYTES;
        }
        if (step.code == RIFFLE_STEP_CONSTANT ||
            (array && is_load && riffle_is_one_element(array))) {
            own->base = (uintptr_t)own->tail;
            own->repeats = *has_repeats = true;
            own->bits = array ? (uint64_t)riffle_load_signed(riffle_host_pointer(array->address),
                                                             own->bytes)
                              : step.bits;
        } else if (array && (is_load ? !array->rank : stores)) {
            own->base = (uintptr_t)riffle_host_pointer(array->address);
            own->stride = own->bytes;
        } else if (is_load && step.slot == used_slots) {
            own->is_early = evaluator->gathers_early = true;
        }
        used_slots += step.slot == used_slots && step.code != RIFFLE_STEP_CONSTANT;
        if (step.code > RIFFLE_STEP_CAST) continue;
        own->kernel = riffle_kernel_for(step.code, step.operand_type, step.type);
        unsigned moving = 0;
        for (size_t k = 0; k < riffle_operand_count(step.code); k++)
            moving |= (unsigned)!places[step.operands[k]].repeats << k;
        own->moving = (uint8_t)moving;
    }
    return group;
}

void riffle_evaluator_start(riffle_evaluator *evaluator, const riffle_program *program,
                            riffle_storing storing, char *scratch)
{
    char *room = scratch ? scratch : evaluator->room;
    evaluator->program = program;
    evaluator->places = (place *)room;
    evaluator->slots = room + places_bytes(program);
    evaluator->storing = storing;
    evaluator->computed_steps = (size_t)(program->step_count - program->given_count);
    bool has_repeats = false;
    room = find_places(evaluator, &has_repeats);
    if (program->count >= RIFFLE_LEAST_BANDED) start_bands(evaluator, room);
    evaluator->looks_ahead = (evaluator->computed_steps > 1 || storing == RIFFLE_STREAM_STORES) &&
                             program->count * program->widest * program->array_count >
                                 riffle_this_cpu.private_cache_bytes;
    if (evaluator->computed_steps > 1)
        riffle_translate(program, evaluator->places,
                         (riffle_instruction *)(evaluator->places + program->step_count),
                         evaluator->looks_ahead);
    evaluator->last_store = evaluator->computed_steps > 1 ? find_last_store(evaluator) : NULL;
    if (has_repeats) fill_groups(evaluator);
    bool needs_no_tiles = program->count > RIFFLE_TILE && evaluator->computed_steps &&
                          is_one_pass_in_arrays(evaluator);
    evaluator->takes_any_count =
        needs_no_tiles && evaluator->places[program->step_count - 1].stride;
    evaluator->most_summed = !evaluator->last_store ? 0 : needs_no_tiles ? RIFFLE_MOST_SUMMED : 1;
    evaluator->passes = 0;
    for (size_t s = 0; evaluator->looks_ahead && s < program->step_count;
         s = max_size(s, evaluator->places[s].last_run) + 1)
        evaluator->passes += evaluator->places[s].kernel != NULL;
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
        if (program->steps[s].code != RIFFLE_STEP_LOAD || own->is_fetched) continue;
        for (size_t offset = share * CACHE_LINE; offset < RIFFLE_TILE * own->stride;
             offset += evaluator->passes * CACHE_LINE)
            __builtin_prefetch((const void *)(own->base + begin * own->stride + offset));
    }
}

ALWAYS_INLINE char *value_of(const riffle_evaluator *evaluator, size_t s, size_t begin,
                             bool is_tail)
{
    return is_tail ? evaluator->places[s].tail : at(&evaluator->places[s], begin);
}

ALWAYS_INLINE void store(const riffle_evaluator *evaluator, size_t s, size_t begin, size_t count,
                         bool is_tail)
{
    const riffle_step *step = &evaluator->program->steps[s];
    if (step->array == RIFFLE_NO_ARRAY || evaluator->storing == RIFFLE_SKIP_STORES) return;
    char *to = stored_at(evaluator->program, step, begin),
         *from = value_of(evaluator, s, begin, is_tail);
    if (is_tail)
        move_item(to, from, count * evaluator->places[s].bytes);
    else if (evaluator->storing == RIFFLE_STREAM_STORES)
        riffle_kernels_for(1)->stream_copy(to, from, count * evaluator->places[s].bytes, 0);
}

/* A result stays in its slot, where its last few elements can follow it. */
ALWAYS_INLINE void gather(riffle_evaluator *evaluator, size_t s, size_t begin, size_t count,
                          bool is_tail)
{
    const riffle_program *program = evaluator->program;
    const riffle_program_array *array = &program->arrays[program->steps[s].array];
    place *own = &evaluator->places[s];
    bool is_result =
        evaluator->computed_steps && (program->results[0] == s || program->results[1] == s);
    const char *found =
        is_tail || is_result ? NULL : riffle_find_tile(array, own->bytes, begin, count, own->band);
    char *room =
        is_tail ? own->tail : evaluator->slots + program->steps[s].slot * slot_bytes(program);
    if (!found) riffle_gather_tile(array, own->bytes, begin, count, own->band, room);
    if (!is_tail) own->base = (uintptr_t)(found ? found : room);
}

ALWAYS_INLINE void run_steps(riffle_evaluator *evaluator, size_t begin, size_t count, bool is_tail)
{
    const riffle_program *program = evaluator->program;
    const place *places = evaluator->places;
    size_t groups = is_tail ? 1 : count / RIFFLE_GROUP;
    for (size_t s = 0; is_tail && s < program->step_count; s++)
        if (!places[s].kernel && places[s].stride)
            move_item(places[s].tail, at(&places[s], begin), count * places[s].bytes);
    for (size_t s = 0; evaluator->gathers_early && s < program->step_count; s++)
        if (places[s].is_early) gather(evaluator, s, begin, count, is_tail);
    for (size_t s = 0, share = 0; s < program->step_count; s++) {
        const riffle_step *step = &program->steps[s];
        const place *own = &places[s];
        if (!own->kernel) {
            if (!own->stride && !own->repeats && !own->is_early)
                gather(evaluator, s, begin, count, is_tail);
            continue;
        }
        if (evaluator->looks_ahead && !is_tail) prefetch_share(evaluator, begin + count, share++);
        if (own->last_run) {
            for (riffle_instruction *next = own->instructions; next->code != RIFFLE_DO_END; next++)
                if (next->source != RIFFLE_NO_STEP)
                    next->array = (uintptr_t)value_of(evaluator, next->source, begin, is_tail);
            riffle_numbers(riffle_integer_type(own->bytes, false))
                ->run_in_registers(own->instructions, groups);
            s = own->last_run;
        } else {
            own->kernel(value_of(evaluator, step->operands[0], begin, is_tail),
                        value_of(evaluator, step->operands[1], begin, is_tail),
                        value_of(evaluator, step->operands[2], begin, is_tail),
                        value_of(evaluator, s, begin, is_tail), groups, own->moving);
        }
        store(evaluator, s, begin, count, is_tail);
    }
}

static void run_groups(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    run_steps(evaluator, begin, count, false);
}

/* The tail goes first, since the groups leave their results in the slots. */
static void run_tile(riffle_evaluator *evaluator, size_t begin, size_t count)
{
    const uint16_t *results = evaluator->program->results;
    size_t tail = count % RIFFLE_GROUP, whole = count - tail;
    char saved[2][GROUP_BYTES];
    if (tail) run_steps(evaluator, begin + whole, tail, true);
    for (size_t r = 0; tail && r < 2 && results[r] != RIFFLE_NO_STEP; r++)
        memcpy(saved[r], evaluator->places[results[r]].tail,
               tail * evaluator->places[results[r]].bytes);
    if (whole) run_groups(evaluator, begin, whole);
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

void riffle_evaluate_into_sums(riffle_evaluator *evaluator, size_t begin, size_t tiles, char *sums)
{
    riffle_instruction *store = evaluator->last_store;
    const riffle_instruction usual = *store;
    *store = (riffle_instruction){(uintptr_t)sums, 0,
                                  RIFFLE_CODE_IN_FORM(RIFFLE_DO_SUM_AND_END, RIFFLE_OF_ARRAY),
                                  RIFFLE_NO_STEP};
    run_groups(evaluator, begin, tiles * RIFFLE_TILE);
    *store = usual;
}

void riffle_run_kernel(riffle_step_kernel *kernel, const char *a, const char *b, unsigned moving,
                       size_t bytes, size_t count, char *out, size_t out_bytes)
{
    size_t tail = count % RIFFLE_GROUP, whole = count - tail;
    if (whole) kernel(a, b, a, out, whole / RIFFLE_GROUP, moving);
    if (!tail) return;
    _Alignas(CACHE_LINE) char inputs[2][GROUP_BYTES], results[GROUP_BYTES];
    const char *first = moving & 1 ? memcpy(inputs[0], a + whole * bytes, tail * bytes) : a,
               *second = b == a       ? first
                         : moving & 2 ? memcpy(inputs[1], b + whole * bytes, tail * bytes)
                                      : b;
    kernel(first, second, first, results, 1, moving);
    memcpy(out + whole * out_bytes, results, tail * out_bytes);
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
        riffle_run_kernel(riffle_numbers(from_type)->casts[to_type], from, from, 3, from_bytes,
                          count, to, to_bytes);
    }
}
