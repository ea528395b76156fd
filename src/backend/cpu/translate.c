#include "backend/cpu/translate.h"

#include "backend/cpu/cpu.h"

/* For the latest value as a step's first operand, and as its second. END for no such instruction.
 */
static riffle_register_code code_for(const riffle_step *step, bool as_second)
{
    static const uint8_t floats[RIFFLE_FUNCTION_COUNT][2] =
        {
            [RIFFLE_STEP_ADD] = {RIFFLE_DO_ADD, RIFFLE_DO_ADD},
            [RIFFLE_STEP_SUBTRACT] = {RIFFLE_DO_SUBTRACT, RIFFLE_DO_SUBTRACT_FROM},
            [RIFFLE_STEP_MULTIPLY] = {RIFFLE_DO_MULTIPLY, RIFFLE_DO_MULTIPLY},
            [RIFFLE_STEP_DIVIDE] = {RIFFLE_DO_DIVIDE, RIFFLE_DO_DIVIDE_INTO},
            [RIFFLE_STEP_MINIMUM] = {RIFFLE_DO_MINIMUM, RIFFLE_DO_MINIMUM},
            [RIFFLE_STEP_MAXIMUM] = {RIFFLE_DO_MAXIMUM, RIFFLE_DO_MAXIMUM},
            [RIFFLE_STEP_NEGATE] = {RIFFLE_DO_NEGATE},
            [RIFFLE_STEP_ABS] = {RIFFLE_DO_ABS},
            [RIFFLE_STEP_SQRT] = {RIFFLE_DO_SQRT},
        },
                         integers[RIFFLE_FUNCTION_COUNT][2] = {
                             [RIFFLE_STEP_ADD] = {RIFFLE_DO_ADD_INTEGERS, RIFFLE_DO_ADD_INTEGERS},
                             [RIFFLE_STEP_SUBTRACT] = {RIFFLE_DO_SUBTRACT_INTEGERS,
                                                       RIFFLE_DO_SUBTRACT_FROM_INTEGERS},
                             [RIFFLE_STEP_MULTIPLY] = {RIFFLE_DO_MULTIPLY_INTEGERS,
                                                       RIFFLE_DO_MULTIPLY_INTEGERS},
                         };
    if (step->code >= RIFFLE_FUNCTION_COUNT) return RIFFLE_DO_END;
    if (step->type == RIFFLE_F32 || step->type == RIFFLE_F64) return floats[step->code][as_second];
    return step->type >= RIFFLE_U32 && step->type <= RIFFLE_I64 ? integers[step->code][as_second]
                                                                : RIFFLE_DO_END;
}

/* Values that lie ready, and so do not interrupt a run. */
static bool is_given(const riffle_place *place)
{
    return !place->kernel && (place->stride || place->repeats);
}

static size_t last_of_run(const riffle_program *program, const riffle_place *places, size_t first)
{
    size_t last = first;
    for (size_t s = first + 1;
         s < program->step_count && program->steps[last].array == RIFFLE_NO_ARRAY; s++) {
        const riffle_step *step = &program->steps[s];
        if (is_given(&places[s])) continue;
        if (code_for(step, false) == RIFFLE_DO_END || step->type != program->steps[first].type)
            break;
        last = s;
    }
    return last;
}

static bool keeps_nans(const riffle_step *step)
{
    return step->code == RIFFLE_STEP_NEGATE || step->code == RIFFLE_STEP_ABS;
}

static void find_exact_values(const riffle_program *program, riffle_place *places, size_t first,
                              size_t last)
{
    for (size_t s = last + 1; s-- > first;) {
        const riffle_step *step = &program->steps[s];
        places[s].is_exact |= step->last_use > last || step->array != RIFFLE_NO_ARRAY;
        if (places[s].is_exact && keeps_nans(step)) places[step->operands[0]].is_exact = true;
    }
}

typedef struct translator {
    const riffle_program *program;
    riffle_place *places;
    riffle_instruction *next;
    size_t latest; /* the step whose value is in the registers, and not yet stored; or
                      RIFFLE_NO_STEP */
} translator;

static bool is_linear(const riffle_step *step)
{
    return riffle_is_float(step->type) && step->code <= RIFFLE_STEP_MULTIPLY;
}

/* Which of the step's operands is the array, if it could be inlined. */
static size_t array_side(const translator *own, const riffle_step *step)
{
    return step->code != RIFFLE_STEP_SUBTRACT && own->places[step->operands[0]].repeats;
}

/* Joining a number to an array costs less than storing the result, or the value that it displaces.
 */
static bool can_inline(const translator *own, size_t s, size_t last)
{
    enum { FARTHEST_USE = 32 };
    const riffle_step *steps = own->program->steps, *step = &steps[s];
    if (!is_linear(step) || step->last_use > min_size(last, s + FARTHEST_USE) || s == last)
        return false;
    size_t side = array_side(own, step);
    const riffle_place *array = &own->places[step->operands[side]];
    bool can = !array->kernel && array->stride && own->places[step->operands[!side]].repeats;
    for (const riffle_step *user = step + 1; can && user <= steps + step->last_use; user++)
        for (size_t k = 0; k < riffle_operand_count(user->code); k++)
            can &= user->operands[k] != s || is_linear(user);
    return can;
}

static riffle_instruction with_inlined(const translator *own, riffle_register_code code,
                                       const riffle_step *step)
{
    size_t side = array_side(own, step);
    const riffle_place *number = &own->places[step->operands[!side]];
    uint64_t sign = (uint64_t)(step->code == RIFFLE_STEP_SUBTRACT) << (8 * number->bytes - 1);
    riffle_operand_form form = step->code == RIFFLE_STEP_MULTIPLY ? RIFFLE_OF_ARRAY_TIMES_NUMBER
                                                                  : RIFFLE_OF_ARRAY_PLUS_NUMBER;
    return (riffle_instruction){0, number->bits ^ sign, (uint16_t)RIFFLE_CODE_IN_FORM(code, form),
                                step->operands[side]};
}

ALWAYS_INLINE void emit(translator *own, riffle_register_code code, size_t source,
                        bool takes_operand)
{
    const riffle_place *place = &own->places[source];
    if (takes_operand && place->is_inlined) {
        *own->next++ = with_inlined(own, code, &own->program->steps[source]);
        return;
    }
    bool is_number = takes_operand && place->repeats;
    *own->next++ = (riffle_instruction){
        0, place->bits,
        (uint16_t)RIFFLE_CODE_IN_FORM(code, is_number ? RIFFLE_OF_NUMBER : RIFFLE_OF_ARRAY),
        takes_operand && !is_number ? (uint16_t)source : RIFFLE_NO_STEP};
}

static void store_latest(translator *own)
{
    bool settles = own->next[-1].code == RIFFLE_CODE_IN_FORM(RIFFLE_DO_SETTLE, RIFFLE_OF_ARRAY);
    own->next -= settles;
    emit(own, settles ? RIFFLE_DO_SETTLE_AND_STORE : RIFFLE_DO_STORE, own->latest, true);
}

/* Stores the latest value, unless only the step `next` needs it and gets it from the registers. */
ALWAYS_INLINE void put_away(translator *own, size_t next)
{
    if (own->latest == RIFFLE_NO_STEP) return;
    const riffle_step *latest = &own->program->steps[own->latest];
    bool is_passed_on =
        latest->last_use == next &&
        (riffle_operand_count(own->program->steps[next].code) == 1 ||
         own->program->steps[next].operands[0] != own->program->steps[next].operands[1]);
    if (!is_passed_on) store_latest(own);
}

ALWAYS_INLINE void translate_run(translator *own, size_t first, size_t last)
{
    own->latest = RIFFLE_NO_STEP;
    for (size_t s = first; s <= last; s++) {
        const riffle_step *step = &own->program->steps[s];
        if (!own->places[s].kernel || (own->places[s].is_inlined = can_inline(own, s, last)))
            continue;
        put_away(own, s);
        bool is_binary = riffle_operand_count(step->code) == 2,
             as_second =
                 is_binary && step->operands[0] != own->latest && step->operands[1] == own->latest;
        if (step->operands[as_second] != own->latest)
            emit(own, RIFFLE_DO_LOAD, step->operands[0], true);
        emit(own, code_for(step, as_second), step->operands[is_binary && !as_second], is_binary);
        if (own->places[s].is_exact && riffle_is_float(step->type) && !keeps_nans(step))
            emit(own, RIFFLE_DO_SETTLE, s, false);
        own->latest = s;
    }
    store_latest(own);
    emit(own, RIFFLE_DO_END, last, false);
}

/* Spreads them evenly through the run that has just been translated: in a burst they would leave
 * the memory idle while the rest computes. */
static void add_prefetches(translator *own, size_t first)
{
    enum { MOST_ARRAYS = 16 };
    riffle_instruction *run = own->places[first].instructions;
    size_t count = (size_t)(own->next - run), arrays = 0;
    uint16_t sources[MOST_ARRAYS];
    for (size_t i = 0; i < count && arrays < MOST_ARRAYS; i++) {
        uint16_t source = run[i].source;
        if (source == RIFFLE_NO_STEP || own->program->steps[source].code != RIFFLE_STEP_LOAD ||
            !own->places[source].stride || own->places[source].is_fetched)
            continue;
        own->places[source].is_fetched = true;
        sources[arrays++] = source;
    }
    size_t block_bytes = riffle_this_cpu.numbers[RIFFLE_U32]->register_bytes;
    size_t total = arrays * divide_up(block_bytes, RIFFLE_PREFETCH_BYTES);
    own->next += total;
    for (size_t i = count, left = total; left;) {
        i--;
        run[i + left] = run[i];
        while (left > total * i / count) {
            left--;
            run[i + left] = (riffle_instruction){
                0, RIFFLE_LOOKAHEAD_BYTES + left / arrays * RIFFLE_PREFETCH_BYTES,
                RIFFLE_CODE_IN_FORM(RIFFLE_DO_PREFETCH, RIFFLE_OF_ARRAY), sources[left % arrays]};
        }
    }
}

void riffle_translate(const riffle_program *program, riffle_place *places, riffle_instruction *room,
                      bool looks_ahead)
{
    translator own = {program, places, room};
    for (size_t first = 0; first < program->step_count; first++) {
        size_t last = code_for(&program->steps[first], false) == RIFFLE_DO_END
                          ? first
                          : last_of_run(program, places, first);
        if (last == first) continue;
        places[first].last_run = (uint16_t)last;
        places[first].instructions = own.next;
        find_exact_values(program, places, first, last);
        translate_run(&own, first, last);
        if (looks_ahead) add_prefetches(&own, first);
        first = last;
    }
}
