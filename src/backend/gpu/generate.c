#include "backend/gpu/generate.h"

#include <stdarg.h>
#include <stdio.h>

enum { BYTES_PER_PROGRAM = 2048, BYTES_PER_STEP = 160, BYTES_PER_ARGUMENT = 96 };

void riffle_source_print(riffle_source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = source->capacity - source->length;
    source->length += min_size(
        room - 1, (size_t)vsnprintf(source->text + source->length, room, format, arguments));
    va_end(arguments);
}

#define PRINT(...) riffle_source_print(source, __VA_ARGS__)

const char *riffle_device_type_name(riffle_type type)
{
    return riffle_type_name(type == RIFFLE_BOOL ? RIFFLE_U8 : type);
}

void riffle_source_print_number(riffle_source *source, riffle_type type, const char *bits)
{
    if (type == RIFFLE_F32 || type == RIFFLE_F64)
        PRINT(type == RIFFLE_F32 ? "BITS_FLOAT((u32)%s)" : "BITS_DOUBLE((u64)%s)", bits);
    else
        PRINT("(%s)%s", riffle_device_type_name(type), bits);
}

/* A strided array has a stride for each axis, and a length for each but the first. */
static size_t arguments_of(const riffle_program_array *array)
{
    return array->rank ? 1 + 2 * array->rank : 2;
}

size_t riffle_needed_arguments(const riffle_program *program)
{
    size_t count = program->length.memory ? 5 : 1;
    for (size_t a = 0; a < program->array_count; a++)
        count += arguments_of(&program->arrays[a]);
    return count;
}

/* Parameter k is called pk. These two give that number. */
static size_t pass_number(riffle_source *source, uint64_t number)
{
    PRINT(", u64 p%zu", source->arguments.count);
    riffle_pass_number(&source->arguments, number);
    return source->arguments.count - 1;
}

static size_t pass_address(riffle_source *source, riffle_address address)
{
    PRINT(", BUFFER(p%zu)", source->arguments.count);
    riffle_pass_address(&source->arguments, address);
    return source->arguments.count - 2;
}

static void print_element(riffle_source *source, const riffle_step *step,
                          const riffle_program_array *array, size_t parameter)
{
    const char *type = riffle_device_type_name(step->type);
    if (!array->rank) {
        PRINT("POINTER(%s, p%zu)[i]", type, parameter);
        return;
    }
    PRINT("*(GLOBAL %s *)(p%zu_base + (p%zu_offset", type, parameter, parameter);
    /* From the innermost axis, each with its stride and then its length. */
    for (size_t k = 0, own = parameter + 2; k < array->rank; k++, own += 2) {
        PRINT(" + (i)");
        for (size_t inner = parameter + 3; inner < own; inner += 2)
            PRINT(" / p%zu", inner);
        if (k + 1 < array->rank) PRINT(" %% p%zu", own + 1);
        PRINT(" * p%zu", own);
    }
    PRINT("))");
}

static void print_cast(riffle_source *source, riffle_type from, riffle_type to, unsigned operand)
{
    const char *from_name = riffle_device_type_name(from), *to_name = riffle_device_type_name(to);
    if (to == RIFFLE_BOOL)
        PRINT("v%u != 0", operand);
    else if (riffle_is_half(from) || riffle_is_half(to))
        PRINT("%s_of_%s(v%u)", to_name, from_name, operand);
    else if (!riffle_is_float(from))
        PRINT("(%s)v%u", to_name, operand);
    else if (riffle_is_float(to))
        PRINT("%s_settle((%s)v%u)", to_name, to_name, operand);
    else
        PRINT("TO_%sSIGNED(%s, v%u, %zu)", riffle_is_signed(to) ? "" : "UN", from_name, operand,
              8 * riffle_type_bytes(to));
}

static void print_function(riffle_source *source, const riffle_step *step)
{
#define FUNCTION_NAME(CODE, name, operands) #name,
    static const char *const names[] = {RIFFLE_EACH_FUNCTION(FUNCTION_NAME)};
    const uint16_t *operands = step->operands;
    /* These two move bits of any type. */
    if (step->code == RIFFLE_STEP_COPY)
        PRINT("v%u", operands[0]);
    else if (step->code == RIFFLE_STEP_WHERE)
        PRINT("v%u ? v%u : v%u", operands[2], operands[0], operands[1]);
    else
        PRINT(riffle_operand_count(step->code) == 1 ? "%s_%s(v%u)" : "%s_%s(v%u, v%u)",
              riffle_device_type_name(step->operand_type), names[step->code], operands[0],
              operands[1]);
}

/* Where a program's parameters are. */
typedef struct numbering {
    size_t arrays[RIFFLE_PROGRAM_ARGUMENTS / 2];
    size_t constant, constants_end;
} numbering;

static void print_step(riffle_source *source, const riffle_program *program, size_t s,
                       numbering *parameters)
{
    const riffle_step *step = &program->steps[s];
    PRINT("\\\n    const %s v%zu = ", riffle_device_type_name(step->type), s);
    if (step->code == RIFFLE_STEP_LOAD) {
        print_element(source, step, &program->arrays[step->array], parameters->arrays[step->array]);
    } else if (step->code == RIFFLE_STEP_CONSTANT) {
        char bits[32];
        if (parameters->constant < parameters->constants_end)
            snprintf(bits, sizeof bits, "p%zu", parameters->constant++);
        else
            snprintf(bits, sizeof bits, "(u64)%#zxUL", (size_t)step->bits);
        riffle_source_print_number(source, step->type, bits);
    } else if (step->code == RIFFLE_STEP_INCOMING) {
        PRINT("incoming");
    } else if (step->code == RIFFLE_STEP_CAST) {
        print_cast(source, step->operand_type, step->type, step->operands[0]);
    } else {
        print_function(source, step);
    }
    if (step->code != RIFFLE_STEP_LOAD && step->array != RIFFLE_NO_ARRAY) {
        PRINT("; if (storing) ");
        print_element(source, step, &program->arrays[step->array], parameters->arrays[step->array]);
        PRINT(" = v%zu", s);
    }
    PRINT(";");
}

static void add_program(riffle_source *source, riffle_gpu_queue *queue, const riffle_sweep_job *job)
{
    const riffle_program *program = &job->program;
    size_t n = source->program_count++;
    numbering parameters;
    PRINT("#define PARAMETERS_%zu ", n);
    for (size_t a = 0; a < program->array_count; a++) {
        const riffle_program_array *array = &program->arrays[a];
        parameters.arrays[a] = pass_address(source, array->address);
        for (size_t axis = array->rank; axis-- > 0;) {
            pass_number(source, (uint64_t)array->strides[axis]);
            if (axis) pass_number(source, array->shape[axis]);
        }
    }
    parameters.constant = source->arguments.count;
    for (size_t s = 0; s < program->step_count && source->spare_arguments; s++) {
        if (program->steps[s].code != RIFFLE_STEP_CONSTANT) continue;
        pass_number(source, program->steps[s].bits);
        source->spare_arguments--;
    }
    size_t count = parameters.constants_end = pass_number(source, program->count);
    if (program->length.memory) {
        riffle_checked_input input = riffle_sweep_input(RIFFLE_OP_ELEMENTWISE, job, 0);
        size_t length = pass_address(source, program->length),
               faults = pass_address(source, riffle_faults_add(queue, &input, 1));
        PRINT("\n#define COUNT_%zu checked_length(*POINTER(u64, p%zu), p%zu, POINTER(u32, p%zu))",
              n, length, count, faults);
    } else {
        PRINT("\n#define COUNT_%zu p%zu", n, count);
    }
    PRINT("\n#define EVALUATE_%zu(i, storing) ", n);
    for (size_t s = 0; s < program->step_count; s++)
        print_step(source, program, s, &parameters);
    PRINT("\n");
    for (size_t r = 0; r < 2 && program->results[r] != RIFFLE_NO_STEP; r++)
        PRINT("#define %s v%u\n", r ? "SECOND" : "FIRST", program->results[r]);
}

/* Tells programs.c which types need their arithmetic. */
static void list_types(riffle_source *source, const riffle_sweep_job *jobs, size_t job_count)
{
    unsigned types = 0;
    for (size_t j = 0; j < job_count; j++)
        for (size_t s = 0; s < jobs[j].program.step_count; s++)
            types |= 1U << jobs[j].program.steps[s].type;
    types |= (types >> RIFFLE_BOOL & 1) << RIFFLE_U8;
    PRINT(RIFFLE_ARITHMETIC_MARK "%u\n",
          types & ~(1U << RIFFLE_BOOL | 1U << RIFFLE_F16 | 1U << RIFFLE_BF16));
}

riffle_status riffle_source_open(riffle_source *source, riffle_gpu_queue *queue,
                                 const riffle_sweep_job *jobs, size_t job_count)
{
    source->capacity = (size_t)RIFFLE_PROGRAM_ARGUMENTS * BYTES_PER_ARGUMENT;
    source->length = source->program_count = source->arguments.count = 0;
    memset(source->arguments.kinds, 0, sizeof source->arguments.kinds);
    source->spare_arguments = RIFFLE_PROGRAM_ARGUMENTS;
    size_t fault_words = 0;
    for (size_t j = 0; j < job_count; j++) {
        const riffle_program *program = &jobs[j].program;
        source->capacity += BYTES_PER_PROGRAM + (size_t)program->step_count * BYTES_PER_STEP;
        source->spare_arguments -= riffle_needed_arguments(program);
        /* The kernel's own too, since making room later would lose the program's word. */
        fault_words += 1 + riffle_fault_words(program->count + 1);
    }
    TRY(riffle_faults_reserve(queue, fault_words));
    if (!(source->text = riffle_cached_malloc(source->capacity))) return RIFFLE_ERROR_MEMORY;
    list_types(source, jobs, job_count);
    for (size_t j = 0; j < job_count; j++)
        add_program(source, queue, &jobs[j]);
    return RIFFLE_OK;
}

void riffle_source_close(riffle_source *source)
{
    riffle_cached_free(source->text, source->capacity);
}

void riffle_source_pass(const riffle_source *source, riffle_arguments *arguments)
{
    for (size_t i = 0; i < source->arguments.count; i++) {
        arguments->kinds[arguments->count] = source->arguments.kinds[i];
        riffle_pass_number(arguments, source->arguments.values[i]);
    }
}

riffle_status riffle_source_launch(const riffle_source *source, riffle_gpu_queue *queue,
                                   const riffle_variant *variant, const char *kernel, size_t groups,
                                   size_t group_size, riffle_arguments *arguments)
{
    riffle_source_pass(source, arguments);
    return groups ? riffle_gpu_launch(queue, variant, kernel, groups, group_size, arguments)
                  : RIFFLE_OK;
}
