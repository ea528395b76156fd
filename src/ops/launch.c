/* A caller's own kernel. */
#include "backend/user.h"
#include "ops/call.h"

enum { MOST_TEXT_BYTES = 1 << 20 };

static riffle_status check(const riffle_user_kernel *kernel)
{
    const char *flaw =
        !kernel ? "kernel is null"
        : (kernel->read_count && !kernel->reads) || (kernel->write_count && !kernel->writes)
            ? "a list of arrays is null"
        : max_size(kernel->read_count, kernel->write_count) > RIFFLE_MAX_KERNEL_ARRAYS ||
                kernel->read_count + kernel->write_count > RIFFLE_MAX_KERNEL_ARRAYS
            ? "there are more than 32 arrays"
        : (unsigned)kernel->kernel_class > RIFFLE_CLASS_MIXED ? "the class is unknown"
        : kernel->count > RIFFLE_MAX_BYTES ? "the count is past the limit of 2^56"
        : kernel->source && strnlen(kernel->source, MOST_TEXT_BYTES) == MOST_TEXT_BYTES
            ? "the source is past the limit of 1 MiB"
            : NULL;
    return flaw ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "launch: %s", flaw) : RIFFLE_OK;
}

static riffle_status submit(const riffle_call *call, const riffle_user_kernel *kernel)
{
    riffle_user_array arrays[RIFFLE_MAX_KERNEL_ARRAYS];
    for (size_t a = 0; a < call->operand_count; a++)
        arrays[a] = (riffle_user_array){call->operands[a].address, call->operands[a].view->type};
    riffle_user_job job = {
        .function = kernel->function,
        .context = kernel->context,
        .count = kernel->count,
        .tile = kernel->tile ? min_size(kernel->tile, kernel->count) : kernel->count,
        .arrays = arrays,
        .array_count = call->operand_count,
        .read_count = kernel->read_count,
        .name = kernel->name ? kernel->name : "kernel",
        .source = kernel->source ? kernel->source : "",
        .kernel_class = kernel->kernel_class,
    };
    return riffle_call_submit(call, &(riffle_operation){call->name, RIFFLE_OP_USER, .job = &job});
}

riffle_status riffle_launch(riffle_stream *stream, const riffle_user_kernel *kernel)
{
    TRY(check(kernel));
    riffle_operand operands[RIFFLE_MAX_KERNEL_ARRAYS];
    riffle_call call = {.name = "launch", .stream = stream, .operands = operands};
    for (size_t r = 0; r < kernel->read_count; r++)
        riffle_call_add(&call, &kernel->reads[r], "reads", r, RIFFLE_READ);
    for (size_t w = 0; w < kernel->write_count; w++)
        riffle_call_add(&call, &kernel->writes[w], "writes", w, RIFFLE_WRITE)->updates = true;
    TRY(riffle_call_check(&call));
    if (kernel->count == 0) return RIFFLE_OK;
    riffle_status status = riffle_call_pack(&call);
    if (status == RIFFLE_OK) status = submit(&call, kernel);
    return riffle_call_unpack(&call, status);
}
