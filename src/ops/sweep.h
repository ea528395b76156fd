/* Turning a call into a program: open, add the operands, check, apply the operation's own rules,
 * and finish. */
#ifndef RIFFLE_OPS_SWEEP_H
#define RIFFLE_OPS_SWEEP_H

#include "ops/call.h"

/* Enough for any one call. */
enum { SWEEP_OPERANDS = 10, SWEEP_STEPS = 8, SWEEP_ARRAYS = 4 };

typedef struct riffle_sweep_call {
    riffle_call call;
    riffle_sweep_job job;
    const riffle_view *space;     /* whose shape the program runs over */
    const riffle_operand *length; /* that views share, or null */
    riffle_operand operands[SWEEP_OPERANDS];
    riffle_step steps[SWEEP_STEPS];
    riffle_program_array arrays[SWEEP_ARRAYS];
} riffle_sweep_call;

/* `argument` names the input in faults. */
void riffle_sweep_open(riffle_sweep_call *sweep, const char *name, const char *argument,
                       riffle_stream *stream, const riffle_view *space);

static inline bool riffle_is_scalar(const riffle_view *view)
{
    return view->rank == 0 && view->strides[0] == RIFFLE_SCALAR_STRIDE && !view->data &&
           !view->storage && view->item_bytes == riffle_type_bytes(view->type) && view->item_bytes;
}

/* An array that the program loads or stores, and that may have the shared length. */
static inline riffle_operand *riffle_sweep_add(riffle_sweep_call *sweep, const riffle_view *view,
                                               const char *name, riffle_access access)
{
    riffle_operand *operand = riffle_call_add(&sweep->call, view, name, RIFFLE_NO_INPUT, access);
    operand->takes_length = operand->shares_length = true;
    operand->takes_strides = access == RIFFLE_READ;
    return operand;
}

riffle_status riffle_sweep_check(riffle_sweep_call *sweep);

/* Each appends steps and gives the last. A `repeatable` load is used only by other steps. */
uint16_t riffle_sweep_load(riffle_sweep_call *sweep, const riffle_operand *operand,
                           bool repeatable);
uint16_t riffle_sweep_constant(riffle_sweep_call *sweep, riffle_type type, uint64_t bits);
uint16_t riffle_sweep_apply(riffle_sweep_call *sweep, riffle_step_code code, riffle_type type,
                            uint16_t a, uint16_t b, uint16_t c);
/* No step if the value has that type. */
uint16_t riffle_sweep_cast(riffle_sweep_call *sweep, uint16_t value, riffle_type type);
void riffle_sweep_store(riffle_sweep_call *sweep, uint16_t value, const riffle_operand *out);

/* Loads integers as 64 bits, in which a negative one is as far out of range as any. */
static inline uint16_t riffle_sweep_index(riffle_sweep_call *sweep, const riffle_operand *operand)
{
    uint16_t value = riffle_sweep_load(sweep, operand, false);
    return operand->view->item_bytes == 8 ? value : riffle_sweep_cast(sweep, value, RIFFLE_I64);
}

/* Fails with "operation: x is f32[3]; " and the rule. */
__attribute__((cold)) riffle_status
riffle_fail_type(const riffle_sweep_call *sweep, const riffle_operand *operand, const char *rule);

/* Checks that an output has the type and shape that an input calls for. */
riffle_status riffle_sweep_expect(const riffle_sweep_call *sweep, const riffle_operand *out,
                                  const riffle_operand *input, riffle_type type, int rank,
                                  const size_t *shape);

/* Packs, has `describe` complete the job, submits it and unpacks. */
typedef void riffle_describer(riffle_sweep_call *sweep, const void *request);
riffle_status riffle_sweep_finish(riffle_sweep_call *sweep, riffle_opcode code,
                                  const char *parameters, riffle_describer *describe,
                                  const void *request);

#endif
