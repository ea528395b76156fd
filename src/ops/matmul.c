/* matmul, and the packing of its constant operand. */
#include "backend/matmul.h"

#include "ops/matmul_rules.h"
#include "tensor/tensor.h"

#include <riffle/copy.h>

#include <stdlib.h>

struct riffle_packed_matrix {
    riffle_tensor *tensor; /* the words, then the scales, then the zero points */
    riffle_view words;
    riffle_view like; /* b as it was given, without its memory */
    bool transposed;
    riffle_matmul_layout layout;
    riffle_quantization quantization;
};

/* a, b and out, each with scales and zero points, and the bias. */
enum { MOST_OPERANDS = 10 };

static side add_side(riffle_call *call, int which, const riffle_view *view, const riffle_view *data,
                     int line_axis)
{
    static const char *const names[][3] = {{"a", "a's scales", "a's zero_points"},
                                           {"b", "b's scales", "b's zero_points"},
                                           {"out", "out's scales", "out's zero_points"}};
    side added = {names[which][0], view, .line_axis = view->rank == 1 ? -1 : line_axis};
    added.data = riffle_call_add(call, data, added.name, RIFFLE_NO_INPUT,
                                 which == RIFFLE_OF_OUT ? RIFFLE_WRITE : RIFFLE_READ);
    added.data->takes_quantization = true;
    const riffle_quantization *parameters = view->quantization;
    if (parameters)
        added.scales = riffle_call_add(call, &parameters->scales, names[which][1], RIFFLE_NO_INPUT,
                                       RIFFLE_READ);
    if (parameters && parameters->zero_points.type)
        added.zero_points = riffle_call_add(call, &parameters->zero_points, names[which][2],
                                            RIFFLE_NO_INPUT, RIFFLE_READ);
    return added;
}

/* Kernels take a column-major matrix as it is, so it is shown to the call as its transpose, in
 * `room`, lest the call copy it. */
static riffle_matmul_layout choose_layout(side *input, riffle_view *room)
{
    const riffle_view *view = input->view;
    if (lines_of(input) == 1) return RIFFLE_LINES_WHOLE;
    bool swaps = view->rank == 2 && !input->data->extent.dense &&
                 (size_t)view->strides[0] == view->item_bytes &&
                 (size_t)view->strides[1] == view->item_bytes * view->shape[0];
    if (swaps) {
        *room = *view;
        room->quantization = NULL;
        *room = riffle_view_swap_axes(*room, 0, 1);
        input->data->view = room;
        input->data->extent.dense = true;
    }
    return (input->line_axis == 0) != swaps ? RIFFLE_LINES_WHOLE : RIFFLE_LINES_INTERLEAVED;
}

static riffle_address address_of(const riffle_operand *operand)
{
    return operand ? operand->address : (riffle_address){0};
}

static riffle_matmul_channels channels_of(const side *one, riffle_matmul_spread along_axis)
{
    bool varies = one->scales && one->view->quantization->axis != RIFFLE_PER_TENSOR;
    return (riffle_matmul_channels){address_of(one->scales), address_of(one->zero_points),
                                    varies ? along_axis : RIFFLE_FOR_ALL};
}

static riffle_status submit(const riffle_call *call, const riffle_matmul_job *job,
                            const riffle_matmul_options *options)
{
    return riffle_call_submit(call, &(riffle_operation){call->name,
                                                        RIFFLE_OP_MATMUL,
                                                        {riffle_type_bytes(job->b_type), job->rows},
                                                        options->parameters,
                                                        job});
}

static const riffle_matmul_options defaults;

static riffle_status multiply(riffle_stream *stream, const riffle_view *a_view,
                              const riffle_view *b_view, const riffle_packed_matrix *packed,
                              const riffle_view *out_view, const riffle_matmul_options *options)
{
    riffle_operand operands[MOST_OPERANDS], *bias = NULL;
    riffle_call call = {.name = "matmul", .stream = stream, .operands = operands};
    side a = add_side(&call, RIFFLE_OF_A, a_view, a_view, options->transpose_a);
    side b = add_side(&call, RIFFLE_OF_B, b_view, packed ? &packed->words : b_view,
                      !(packed ? packed->transposed : options->transpose_b));
    side out = add_side(&call, RIFFLE_OF_OUT, out_view, out_view, 0);
    if (options->bias)
        bias = riffle_call_add(&call, options->bias, "bias", RIFFLE_NO_INPUT, RIFFLE_READ);
    TRY(riffle_call_check(&call));
    TRY(riffle_matmul_check(&a, &b, &out, options->bias));
    if (out.data->extent.count == 0) return RIFFLE_OK;

    riffle_view swapped[2];
    riffle_matmul_layout a_layout = choose_layout(&a, &swapped[0]),
                         b_layout = packed ? packed->layout : choose_layout(&b, &swapped[1]);
    riffle_status status = riffle_call_pack(&call);
    bool by_rows = out.scales && out_view->quantization->axis == 0 && a.line_axis >= 0;
    riffle_matmul_job job = {
        .rows = lines_of(&a),
        .columns = lines_of(&b),
        .depth = depth_of(&a),
        .a = a.data->address,
        .b = b.data->address,
        .bias = address_of(bias),
        .out = out.data->address,
        .a_type = a_view->type,
        .b_type = b_view->type,
        .out_type = out_view->type,
        .a_layout = a_layout,
        .b_layout = b_layout,
        .channels = {channels_of(&a, RIFFLE_FOR_EACH_ROW), channels_of(&b, RIFFLE_FOR_EACH_COLUMN),
                     channels_of(&out, by_rows ? RIFFLE_FOR_EACH_ROW : RIFFLE_FOR_EACH_COLUMN)},
    };
    if (status == RIFFLE_OK) status = submit(&call, &job, options);
    return riffle_call_unpack(&call, status);
}

riffle_status riffle_matmul(riffle_stream *stream, riffle_view a, riffle_view b, riffle_view out,
                            const riffle_matmul_options *options)
{
    return multiply(stream, &a, &b, NULL, &out, options ? options : &defaults);
}

riffle_status riffle_matmul_packed(riffle_stream *stream, riffle_view a,
                                   const riffle_packed_matrix *b, riffle_view out,
                                   const riffle_matmul_options *options)
{
    REQUIRE_POINTER("matmul", b);
    return multiply(stream, &a, &b->like, b, &out, options ? options : &defaults);
}

/* The next `count` elements of the packed matrix's memory. */
static riffle_view take(riffle_view *rest, riffle_type type, size_t count)
{
    riffle_view piece = riffle_view_1d(type, NULL, count);
    piece.storage = rest->storage;
    piece.offset = rest->offset;
    rest->offset += count * piece.item_bytes;
    return piece;
}

/* Gives `packed` its memory, and a copy of b's quantization. */
static riffle_status furnish(const riffle_call *call, const side *b, size_t words,
                             riffle_packed_matrix *packed)
{
    size_t channels = b->scales ? b->scales->extent.count : 0;
    TRY(riffle_tensor_create(call->device,
                             riffle_view_1d(RIFFLE_U8, NULL, 4 * words + (4 + 1) * channels),
                             &packed->tensor));
    riffle_view rest = riffle_tensor_view(packed->tensor);
    packed->words = take(&rest, RIFFLE_U32, words);
    packed->like = riffle_view_nd(b->view->type, NULL, b->view->rank, b->view->shape);
    if (!b->scales) return RIFFLE_OK;
    riffle_quantization *own = &packed->quantization;
    packed->like.quantization = own;
    own->axis = b->view->quantization->axis;
    own->scales = take(&rest, RIFFLE_F32, channels);
    TRY(riffle_copy(call->stream, *b->scales->view, own->scales));
    if (!b->zero_points) return RIFFLE_OK;
    own->zero_points = take(&rest, b->view->type, channels);
    return riffle_copy(call->stream, *b->zero_points->view, own->zero_points);
}

static riffle_status copy_lines(riffle_stream *stream, const side *b,
                                const riffle_packed_matrix *packed)
{
    riffle_view from = *b->view;
    from.quantization = NULL;
    if (b->line_axis == 1) from = riffle_view_swap_axes(from, 0, 1);
    riffle_view to = riffle_view_nd(from.type, NULL, from.rank, from.shape);
    to.storage = packed->words.storage;
    to.offset = packed->words.offset;
    return riffle_copy(stream, from, to);
}

static riffle_status pack(riffle_stream *stream, const riffle_view *view,
                          const riffle_matmul_options *options, riffle_packed_matrix *packed)
{
    riffle_operand operands[MOST_OPERANDS];
    riffle_call call = {.name = "matmul", .stream = stream, .operands = operands};
    packed->transposed = options->transpose_b;
    side b = add_side(&call, RIFFLE_OF_B, view, view, !options->transpose_b);
    TRY(riffle_call_check(&call));
    TRY(riffle_matmul_check_input(&b));
    /* The type of `out` means nothing here; this one lets a device use the commonest program. */
    riffle_matmul_job job = {1,
                             lines_of(&b),
                             depth_of(&b),
                             .b_type = view->type,
                             .out_type = RIFFLE_F32,
                             .only_packs = true};
    bool is_narrow = riffle_matmul_is_narrow(&job);
    packed->layout = is_narrow ? RIFFLE_LINES_WHOLE : RIFFLE_LINES_PACKED;
    size_t words =
        is_narrow ? job.columns * riffle_matmul_words(&job) : riffle_matmul_packed_words(&job);
    TRY(furnish(&call, &b, words, packed));
    if (words == 0) return RIFFLE_OK;
    if (is_narrow) return copy_lines(stream, &b, packed);

    riffle_operand *out =
        riffle_call_add(&call, &packed->words, "packed", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(riffle_operand_check(call.name, out, call.device));
    riffle_view swapped;
    job.b_layout = choose_layout(&b, &swapped);
    riffle_status status = riffle_call_pack(&call);
    job.b = b.data->address;
    job.out = out->address;
    if (status == RIFFLE_OK) status = submit(&call, &job, options);
    return riffle_call_unpack(&call, status);
}

riffle_status riffle_matmul_pack(riffle_stream *stream, riffle_view b,
                                 const riffle_matmul_options *options,
                                 riffle_packed_matrix **packed)
{
    REQUIRE_POINTER("matmul", packed);
    if (!(*packed = calloc(1, sizeof **packed))) return riffle_fail_memory(sizeof **packed);
    riffle_status status = pack(stream, &b, options ? options : &defaults, *packed);
    if (status == RIFFLE_OK) return RIFFLE_OK;
    riffle_packed_matrix_destroy(*packed);
    *packed = NULL;
    return status;
}

void riffle_packed_matrix_destroy(riffle_packed_matrix *packed)
{
    if (packed) riffle_tensor_destroy(packed->tensor);
    free(packed);
}
