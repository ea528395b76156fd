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
    return !place->kernel && (place->stride || place->repeats || place->is_early);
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
    bool looks_ahead;
    size_t bank_count;
    size_t now, last; /* the step that is being translated, and the last of its run */
    /* The steps whose values are in the registers, or RIFFLE_NO_STEP. The latest is not yet stored.
     */
    size_t latest, held[RIFFLE_MOST_BANKS];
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

static size_t last_use_of(const translator *own, size_t s)
{
    return max_size(own->program->steps[s].last_use, own->places[s].last_inlined_use);
}

/* Gives `bank_count` if all are in use. */
static size_t free_bank(const translator *own)
{
    size_t b = 0;
    while (b < own->bank_count && own->held[b] != RIFFLE_NO_STEP &&
           last_use_of(own, own->held[b]) >= own->now)
        b++;
    return b;
}

static bool wants_fetching(const translator *own, size_t source)
{
    return own->looks_ahead && own->program->steps[source].code == RIFFLE_STEP_LOAD &&
           own->places[source].stride && !own->places[source].is_fetched;
}

static riffle_instruction instruction(riffle_register_code code, size_t form, size_t source,
                                      uint64_t number)
{
    return (riffle_instruction){0, number, (uint16_t)RIFFLE_CODE_IN_FORM(code, form),
                                (uint16_t)source};
}

/* An array first goes into a bank, if that saves a second load or the jump to a prefetch. */
static size_t form_of(translator *own, size_t source)
{
    for (size_t b = 0; b < own->bank_count; b++)
        if (own->held[b] == source) return RIFFLE_OF_BANK + b;
    size_t bank = free_bank(own);
    if (bank == own->bank_count || !own->places[source].stride ||
        !(wants_fetching(own, source) || last_use_of(own, source) > own->now))
        return RIFFLE_OF_ARRAY;
    own->held[bank] = source;
    own->places[source].is_fetched = true;
    *own->next++ = instruction(RIFFLE_DO_HOLD, RIFFLE_OF_BANK + bank, source, 0);
    return RIFFLE_OF_BANK + bank;
}

/* `join` is 0, or one of the forms that are added. */
static void append_stored(translator *own, riffle_register_code code, size_t source, size_t join,
                          uint64_t number)
{
    size_t form = form_of(own, source);
    *own->next++ =
        instruction(code, form + join, form == RIFFLE_OF_ARRAY ? source : RIFFLE_NO_STEP, number);
}

static void append_inlined(translator *own, riffle_register_code code, const riffle_step *step)
{
    size_t side = array_side(own, step);
    const riffle_place *number = &own->places[step->operands[!side]];
    uint64_t sign = (uint64_t)(step->code == RIFFLE_STEP_SUBTRACT) << (8 * number->bytes - 1);
    size_t join = step->code == RIFFLE_STEP_MULTIPLY ? RIFFLE_TIMES_NUMBER : RIFFLE_PLUS_NUMBER;
    append_stored(own, code, step->operands[side], join, number->bits ^ sign);
}

ALWAYS_INLINE void append_with(translator *own, riffle_register_code code, size_t operand)
{
    const riffle_place *place = &own->places[operand];
    if (place->is_inlined)
        append_inlined(own, code, &own->program->steps[operand]);
    else if (place->repeats)
        *own->next++ = instruction(code, RIFFLE_OF_NUMBER, RIFFLE_NO_STEP, place->bits);
    else
        append_stored(own, code, operand, 0, 0);
}

static void append_alone(translator *own, riffle_register_code code)
{
    *own->next++ = instruction(code, RIFFLE_OF_ARRAY, RIFFLE_NO_STEP, 0);
}

static void store_latest(translator *own)
{
    size_t bank = free_bank(own);
    if (own->latest < own->last && own->program->steps[own->latest].last_use <= own->last &&
        bank < own->bank_count) {
        own->held[bank] = own->latest;
        *own->next++ = instruction(RIFFLE_DO_STORE, RIFFLE_OF_BANK + bank, RIFFLE_NO_STEP, 0);
        return;
    }
    bool settles = own->next[-1].code == RIFFLE_CODE_IN_FORM(RIFFLE_DO_SETTLE, RIFFLE_OF_ARRAY);
    own->next -= settles;
    *own->next++ = instruction(settles ? RIFFLE_DO_SETTLE_AND_STORE : RIFFLE_DO_STORE,
                               RIFFLE_OF_ARRAY, own->latest, 0);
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
    own->last = last;
    own->latest = own->held[0] = own->held[1] = RIFFLE_NO_STEP;
    for (size_t s = first; s <= last; s++) {
        const riffle_step *step = &own->program->steps[s];
        if (!own->places[s].kernel) continue;
        if ((own->places[s].is_inlined = can_inline(own, s, last))) {
            uint16_t *until = &own->places[step->operands[array_side(own, step)]].last_inlined_use;
            *until = (uint16_t)max_size(*until, step->last_use);
            continue;
        }
        own->now = s;
        put_away(own, s);
        bool is_binary = riffle_operand_count(step->code) == 2,
             as_second =
                 is_binary && step->operands[0] != own->latest && step->operands[1] == own->latest;
        if (step->operands[as_second] != own->latest)
            append_with(own, RIFFLE_DO_LOAD, step->operands[0]);
        if (is_binary)
            append_with(own, code_for(step, as_second), step->operands[!as_second]);
        else
            append_alone(own, code_for(step, false));
        if (own->places[s].is_exact && !keeps_nans(step)) append_alone(own, RIFFLE_DO_SETTLE);
        own->latest = s;
    }
    store_latest(own);
    append_alone(own, RIFFLE_DO_END);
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
        if (source == RIFFLE_NO_STEP || !wants_fetching(own, source)) continue;
        own->places[source].is_fetched = true;
        sources[arrays++] = source;
    }
    own->next += arrays;
    for (size_t i = count, left = arrays; left;) {
        i--;
        run[i + left] = run[i];
        while (left > arrays * i / count) {
            left--;
            run[i + left] = instruction(RIFFLE_DO_PREFETCH, RIFFLE_OF_ARRAY, sources[left], 0);
        }
    }
}

void riffle_translate(const riffle_program *program, riffle_place *places, riffle_instruction *room,
                      bool looks_ahead)
{
    translator own = {program, places, room, looks_ahead,
                      riffle_this_cpu.numbers[RIFFLE_U32]->banks};
    for (size_t first = 0; first < program->step_count; first++) {
        size_t last = code_for(&program->steps[first], false) == RIFFLE_DO_END
                          ? first
                          : last_of_run(program, places, first);
        if (last == first) continue;
        places[first].last_run = (uint16_t)last;
        places[first].instructions = own.next;
        if (riffle_is_float(program->steps[first].type))
            find_exact_values(program, places, first, last);
        translate_run(&own, first, last);
        if (looks_ahead) add_prefetches(&own, first);
        first = last;
    }
}
