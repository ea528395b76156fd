#include "ops/sweep.h"

void riffle_sweep_open(riffle_sweep_call *sweep, const char *name, const char *argument,
                       riffle_stream *stream, const riffle_view *space)
{
    sweep->call = (riffle_call){.name = name, .stream = stream, .operands = sweep->operands};
    memset(&sweep->job, 0, sizeof sweep->job);
    sweep->job.name = name;
    sweep->job.argument = argument;
    riffle_program *program = &sweep->job.program;
    program->steps = sweep->steps;
    program->arrays = sweep->arrays;
    program->results[0] = program->results[1] = RIFFLE_NO_STEP;
    sweep->space = space;
    sweep->length = NULL;
}

static bool is_same_element(const riffle_view *a, const riffle_view *b)
{
    return a->storage == b->storage &&
           (a->storage ? a->offset == b->offset
                       : (uintptr_t)a->data + a->offset == (uintptr_t)b->data + b->offset);
}

riffle_status riffle_sweep_check(riffle_sweep_call *sweep)
{
    riffle_call *call = &sweep->call;
    const riffle_operand *first = NULL, *end = call->operands + call->operand_count;
    for (const riffle_operand *operand = call->operands; operand < end; operand++) {
        if (!operand->view->length || !operand->shares_length) continue;
        if (first && !is_same_element(first->view->length, operand->view->length))
            return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                               "%s: %s and %s have different lengths; they must share one",
                               call->name, first->name, operand->name);
        if (!first)
            sweep->length = riffle_call_add(call, operand->view->length, "the length",
                                            RIFFLE_NO_INPUT, RIFFLE_READ);
        first = operand;
    }
    TRY(riffle_call_check(call));
    if (!first) return RIFFLE_OK;
    if (sweep->space->rank != 1)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "%s: %s has a length, so all arrays must have one dimension", call->name,
                           first->name);
    return riffle_check_length(call->name, sweep->length, first);
}

static riffle_step *append(riffle_sweep_call *sweep, riffle_step_code code, riffle_type type)
{
    riffle_program *program = &sweep->job.program;
    riffle_step *step = &program->steps[program->step_count++];
    *step = (riffle_step){.code = (uint8_t)code,
                          .type = (uint8_t)type,
                          .array = RIFFLE_NO_ARRAY,
                          .last_use = RIFFLE_NO_STEP};
    if (code != RIFFLE_STEP_CONSTANT) step->slot = program->slot_count++;
    program->given_count += code > RIFFLE_STEP_CAST;
    program->widest = (uint16_t)max_size(program->widest, riffle_type_bytes(type));
    return step;
}

static uint16_t latest(const riffle_sweep_call *sweep) { return sweep->job.program.step_count - 1; }

static riffle_program_array *append_array(riffle_sweep_call *sweep, riffle_step *step,
                                          riffle_address address)
{
    step->array = sweep->job.program.array_count++;
    riffle_program_array *array = &sweep->arrays[step->array];
    *array = (riffle_program_array){address};
    return array;
}

/* Broadcasts the view over the space, and joins axes that run on evenly. */
static void lay_over(riffle_program_array *array, const riffle_view *view, const riffle_view *space)
{
    for (int axis = 0; axis < space->rank; axis++) {
        size_t length = space->shape[axis];
        int own = axis - (space->rank - view->rank);
        ptrdiff_t stride = own < 0 || view->shape[own] == 1 ? 0 : view->strides[own];
        if (length == 1) continue;
        if (array->rank && array->strides[array->rank - 1] == stride * (ptrdiff_t)length)
            length *= array->shape[--array->rank];
        array->shape[array->rank] = length;
        array->strides[array->rank++] = stride;
    }
}

uint16_t riffle_sweep_load(riffle_sweep_call *sweep, const riffle_operand *operand, bool repeatable)
{
    const riffle_view *view = operand->view;
    riffle_type type = view->type;
    riffle_program_array *array =
        append_array(sweep, append(sweep, RIFFLE_STEP_LOAD, type), operand->address);
    size_t count = sweep->job.program.count;
    if (count == 0 ||
        ((operand->extent.dense || operand->packed) && operand->extent.count == count))
        return latest(sweep);
    riffle_view layout = *view;
    if (operand->packed) riffle_view_make_dense(&layout);
    lay_over(array, &layout, sweep->space);
    return repeatable || !riffle_is_one_element(array)
               ? latest(sweep)
               : riffle_sweep_apply(sweep, RIFFLE_STEP_COPY, type, latest(sweep), 0, 0);
}

uint16_t riffle_sweep_constant(riffle_sweep_call *sweep, riffle_type type, uint64_t bits)
{
    append(sweep, RIFFLE_STEP_CONSTANT, type)->bits = bits;
    return latest(sweep);
}

uint16_t riffle_sweep_apply(riffle_sweep_call *sweep, riffle_step_code code, riffle_type type,
                            uint16_t a, uint16_t b, uint16_t c)
{
    riffle_step *step = append(sweep, code, type);
    step->operands[0] = a;
    step->operands[1] = b;
    step->operands[2] = c;
    bool moves_bits = code == RIFFLE_STEP_COPY || code == RIFFLE_STEP_WHERE;
    step->operand_type = (uint8_t)(moves_bits ? riffle_integer_type(riffle_type_bytes(type), false)
                                              : sweep->steps[a].type);
    return latest(sweep);
}

uint16_t riffle_sweep_cast(riffle_sweep_call *sweep, uint16_t value, riffle_type type)
{
    riffle_type from = sweep->steps[value].type;
    if (from == type) return value;
    if (from == RIFFLE_TIME64 || type == RIFFLE_TIME64)
        return riffle_sweep_apply(sweep, RIFFLE_STEP_COPY, type, value, 0, 0);
    if (from == RIFFLE_F64 && riffle_is_half(type))
        value = riffle_sweep_apply(sweep, RIFFLE_STEP_NARROW, RIFFLE_F32, value, 0, 0);
    else if ((riffle_is_half(from) || riffle_is_half(type)) && from != RIFFLE_F32 &&
             type != RIFFLE_F32)
        value = riffle_sweep_cast(sweep, value, RIFFLE_F32);
    return riffle_sweep_apply(sweep, RIFFLE_STEP_CAST, type, value, 0, 0);
}

void riffle_sweep_store(riffle_sweep_call *sweep, uint16_t value, const riffle_operand *out)
{
    if (sweep->steps[value].code > RIFFLE_STEP_CAST)
        value = riffle_sweep_apply(sweep, RIFFLE_STEP_COPY, sweep->steps[value].type, value, 0, 0);
    append_array(sweep, &sweep->steps[value], out->address);
}

riffle_status riffle_fail_type(const riffle_sweep_call *sweep, const riffle_operand *operand,
                               const char *rule)
{
    return riffle_fail(RIFFLE_ERROR_TYPE, "%s: %s is %s; %s", sweep->call.name, operand->name,
                       riffle_view_format(operand->view).text, rule);
}

riffle_status riffle_sweep_expect(const riffle_sweep_call *sweep, const riffle_operand *out,
                                  const riffle_operand *input, riffle_type type, int rank,
                                  const size_t *shape)
{
    const riffle_view *view = out->view;
    size_t item_bytes = type == RIFFLE_BYTES ? input->view->item_bytes : riffle_type_bytes(type);
    bool typed = view->type == type && view->item_bytes == item_bytes, shaped = view->rank == rank;
    for (int axis = 0; shaped && axis < rank; axis++)
        shaped = view->shape[axis] == shape[axis];
    if (typed && (shaped || (rank == 0 && out->extent.count == 1))) return RIFFLE_OK;
    riffle_view expected = riffle_view_nd(type, NULL, rank, shape);
    expected.item_bytes = item_bytes;
    return riffle_fail(typed ? RIFFLE_ERROR_ARGUMENT : RIFFLE_ERROR_TYPE,
                       "%s: %s is %s, so %s must be %s, but it is %s", sweep->call.name,
                       input->name, riffle_view_format(input->view).text, out->name,
                       riffle_view_format(&expected).text, riffle_view_format(view).text);
}

riffle_status riffle_sweep_finish(riffle_sweep_call *sweep, riffle_opcode code,
                                  const char *parameters, riffle_describer *describe,
                                  const void *request)
{
    riffle_program *program = &sweep->job.program;
    riffle_status status = riffle_call_pack(&sweep->call);
    if (status != RIFFLE_OK) return riffle_call_unpack(&sweep->call, status);
    program->count = 1;
    for (int axis = 0; axis < sweep->space->rank; axis++)
        program->count *= sweep->space->shape[axis];
    if (sweep->length) program->length = sweep->length->address;
    describe(sweep, request);
    riffle_operation operation = {sweep->call.name,
                                  code,
                                  {program->widest, floor_log2(program->count)},
                                  parameters,
                                  &sweep->job};
    return riffle_call_unpack(&sweep->call, riffle_call_submit(&sweep->call, &operation));
}
