#include "backend/gpu/generate.h"

#include <stdarg.h>

enum { TEXT_BYTES = 1024 };

void riffle_source_print(riffle_source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = source->capacity - source->length;
    source->length += min_size(
        room - 1, (size_t)vsnprintf(source->text + source->length, room, format, arguments));
    va_end(arguments);
}

/* It goes through the programs either with a queue, for a launch, or with a file. */
typedef struct generator {
    riffle_gpu_queue *queue;
    FILE *file;
    riffle_arguments *arguments;
    size_t spare_arguments;
} generator;

#define PRINT(...) (own->file ? (void)fprintf(own->file, __VA_ARGS__) : (void)0)

const char *riffle_device_type_name(riffle_type type)
{
    return riffle_type_name(type == RIFFLE_BOOL ? RIFFLE_U8 : type);
}

/* The expression that makes one from the u64 `bits`. */
static void print_number(generator *own, riffle_type type, const char *bits)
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
static size_t pass_number(generator *own, uint64_t number)
{
    PRINT(", NUMBER(p%zu)", own->arguments->count);
    riffle_pass_number(own->arguments, number);
    return own->arguments->count - 1;
}

static size_t pass_address(generator *own, riffle_address address)
{
    PRINT(", BUFFER(p%zu)", own->arguments->count);
    riffle_pass_address(own->arguments, address);
    return own->arguments->count - 2;
}

static void print_element(generator *own, const riffle_step *step,
                          const riffle_program_array *array, size_t parameter)
{
    const char *type = riffle_device_type_name(step->type);
    if (!array->rank) {
        PRINT("POINTER(%s, p%zu)[i]", type, parameter);
        return;
    }
    PRINT("*(GLOBAL %s *)(p%zu_base + (p%zu_offset", type, parameter, parameter);
    /* From the innermost axis, each with its stride and then its length. */
    for (size_t k = 0, stride = parameter + 2; k < array->rank; k++, stride += 2) {
        PRINT(" + (i)");
        for (size_t inner = parameter + 3; inner < stride; inner += 2)
            PRINT(" / p%zu", inner);
        if (k + 1 < array->rank) PRINT(" %% p%zu", stride + 1);
        PRINT(" * p%zu", stride);
    }
    PRINT("))");
}

static void print_cast(generator *own, riffle_type from, riffle_type to, unsigned operand)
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

static void print_function(generator *own, const riffle_step *step)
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

static void print_step(generator *own, const riffle_program *program, size_t s,
                       numbering *parameters)
{
    const riffle_step *step = &program->steps[s];
    PRINT("\\\n    const %s v%zu = ", riffle_device_type_name(step->type), s);
    if (step->code == RIFFLE_STEP_LOAD) {
        print_element(own, step, &program->arrays[step->array], parameters->arrays[step->array]);
    } else if (step->code == RIFFLE_STEP_CONSTANT) {
        char bits[32];
        if (parameters->constant < parameters->constants_end)
            snprintf(bits, sizeof bits, "p%zu", parameters->constant++);
        else
            snprintf(bits, sizeof bits, "(u64)%#zxUL", (size_t)step->bits);
        print_number(own, step->type, bits);
    } else if (step->code == RIFFLE_STEP_INCOMING) {
        PRINT("incoming");
    } else if (step->code == RIFFLE_STEP_CAST) {
        print_cast(own, step->operand_type, step->type, step->operands[0]);
    } else {
        print_function(own, step);
    }
    if (step->code != RIFFLE_STEP_LOAD && step->array != RIFFLE_NO_ARRAY) {
        PRINT("; if (storing) ");
        print_element(own, step, &program->arrays[step->array], parameters->arrays[step->array]);
        PRINT(" = v%zu", s);
    }
    PRINT(";");
}

/* What kernels/chain.cl and kernels/scan.cl need to know of it. */
static void print_fold(generator *own, const riffle_sweep_job *job)
{
    riffle_type type = riffle_result_type(&job->program, 0);
    const char *name = riffle_device_type_name(type), *out = riffle_device_type_name(job->out_type);
    PRINT("#define PARTIAL %s\n#define RESULT %s\n#define INDICES %u\n#define FROM_BITS(bits) ",
          riffle_device_type_name(riffle_partial_type(type, job->fold)), out, job->gives_indices);
    print_number(own, type, "bits");
    if (job->fold == RIFFLE_SUM)
        PRINT("\n#define NOTHING 0\n#define TO_PARTIAL(x) (PARTIAL)(x)\n#define TO_VALUE(x) (x)\n"
              "#define COMBINE(a, b) (PARTIAL)((%s)(a) + (b))\n",
              riffle_is_float(type) ? name : "u64");
    else
        PRINT("\n#define NOTHING (PARTIAL)LOWEST_SIGNED(%zu)\n#define TO_PARTIAL(x) %s_key(x, %d, "
              "INDICES)\n"
              "#define TO_VALUE(x) %s_of_key(x, %d)\n#define COMBINE MAX\n",
              8 * riffle_type_bytes(type), name, -(job->fold == RIFFLE_MIN), name,
              -(job->fold == RIFFLE_MIN));
    PRINT(riffle_is_half(job->out_type) ? "#define TO_RESULT(x) %s_of_f32(TO_VALUE(x))\n"
                                        : "#define TO_RESULT(x) (%s)TO_VALUE(x)\n",
          out);
}

static void pass_program(generator *own, const riffle_sweep_job *job, size_t n,
                         numbering *parameters)
{
    const riffle_program *program = &job->program;
    PRINT("#define EACH_OF_%zu(BUFFER, NUMBER) ", n);
    for (size_t a = 0; a < program->array_count; a++) {
        const riffle_program_array *array = &program->arrays[a];
        parameters->arrays[a] = pass_address(own, array->address);
        for (size_t axis = array->rank; axis-- > 0;) {
            pass_number(own, (uint64_t)array->strides[axis]);
            if (axis) pass_number(own, array->shape[axis]);
        }
    }
    parameters->constant = own->arguments->count;
    for (size_t s = 0; s < program->step_count && own->spare_arguments; s++) {
        if (program->steps[s].code != RIFFLE_STEP_CONSTANT) continue;
        pass_number(own, program->steps[s].bits);
        own->spare_arguments--;
    }
    size_t count = parameters->constants_end = pass_number(own, program->count);
    if (program->length.memory) {
        riffle_checked_input input = riffle_sweep_input(RIFFLE_OP_ELEMENTWISE, job, 0);
        size_t length = pass_address(own, program->length),
               faults = pass_address(own, own->queue ? riffle_faults_add(own->queue, &input, 1)
                                                     : (riffle_address){0});
        PRINT("\n#define COUNT_%zu checked_length(*POINTER(u64, p%zu), p%zu, POINTER(u32, p%zu))",
              n, length, count, faults);
    } else {
        PRINT("\n#define COUNT_%zu p%zu", n, count);
    }
    PRINT("\n#define PARAMETERS_%zu EACH_OF_%zu(BUFFER, NUMBER_PARAMETER)\n", n, n);
}

void riffle_print_programs(FILE *file, const riffle_source *source)
{
    generator *own = &(generator){NULL, file, &(riffle_arguments){0}, source->spare_arguments};
    for (size_t n = 0; n < source->job_count; n++) {
        const riffle_program *program = &source->jobs[n].program;
        numbering parameters;
        pass_program(own, &source->jobs[n], n, &parameters);
        PRINT("#define EVALUATE_%zu(i, storing) ", n);
        for (size_t s = 0; s < program->step_count; s++)
            print_step(own, program, s, &parameters);
        PRINT("\n");
        for (size_t r = 0; r < 2 && program->results[r] != RIFFLE_NO_STEP; r++)
            PRINT("#define %s v%u\n", r ? "SECOND" : "FIRST", program->results[r]);
        if (riffle_folds(&source->jobs[n])) print_fold(own, &source->jobs[n]);
        if (source->part)
            PRINT("#define OWN(name) name##_%zu\n%s", n, riffle_kernel_text(source->part));
    }
    PRINT("#define EACH_PROGRAM(STORE, FOLD)");
    for (size_t n = 0; n < source->job_count; n++)
        PRINT(riffle_folds(&source->jobs[n]) ? " FOLD(%zu)" : " STORE(%zu)", n);
    PRINT("\n");
}

/* A program's key is this, and then its steps. */
typedef struct key_head {
    uint16_t step_count, results[2], passed_constants, has_length, out_type, fold, gives_indices;
} key_head;

static size_t key_bytes_of(const riffle_program *program)
{
    return sizeof(key_head) + program->step_count * sizeof(riffle_step);
}

static void write_key(char *key, const riffle_sweep_job *job, size_t passed_constants)
{
    const riffle_program *program = &job->program;
    *(key_head *)key =
        (key_head){program->step_count,         {program->results[0], program->results[1]},
                   (uint16_t)passed_constants,  program->length.memory != NULL,
                   (uint16_t)job->out_type,     (uint16_t)job->fold,
                   (uint16_t)job->gives_indices};
    for (size_t s = 0; s < program->step_count; s++) {
        riffle_step *step = (riffle_step *)(key + sizeof(key_head)) + s;
        *step = program->steps[s];
        if (step->array != RIFFLE_NO_ARRAY) step->bits = program->arrays[step->array].rank;
        if (step->code == RIFFLE_STEP_CONSTANT && passed_constants)
            step->bits = 0, passed_constants--;
    }
}

/* Tells programs.c which types need their arithmetic. */
static void list_types(riffle_source *source, const riffle_sweep_job *jobs, size_t job_count)
{
    unsigned types = 0;
    for (size_t j = 0; j < job_count; j++)
        for (size_t s = 0; s < jobs[j].program.step_count; s++)
            types |= 1U << jobs[j].program.steps[s].type;
    types |= (types >> RIFFLE_BOOL & 1) << RIFFLE_U8;
    riffle_source_print(source, RIFFLE_ARITHMETIC_MARK "%u\n",
                        types & ~(1U << RIFFLE_BOOL | 1U << RIFFLE_F16 | 1U << RIFFLE_BF16));
}

riffle_status riffle_source_open(riffle_source *source, riffle_gpu_queue *queue,
                                 const riffle_sweep_job *jobs, size_t job_count,
                                 size_t argument_room)
{
    *source = (riffle_source){.capacity = TEXT_BYTES,
                              .jobs = jobs,
                              .job_count = job_count,
                              .spare_arguments = argument_room};
    size_t fault_words = 0;
    for (size_t j = 0; j < job_count; j++) {
        const riffle_program *program = &jobs[j].program;
        source->key_bytes += key_bytes_of(program);
        source->spare_arguments -= riffle_needed_arguments(program);
        /* The kernel's own too, since making room later would lose the program's word. */
        fault_words += 1 + riffle_fault_words(program->count + 1);
    }
    TRY(riffle_faults_reserve(queue, fault_words));
    if (!(source->text = riffle_cached_malloc(source->capacity + source->key_bytes)))
        return RIFFLE_ERROR_MEMORY;
    list_types(source, jobs, job_count);
    char *key = source->key = source->text + source->capacity;
    generator own = {queue, NULL, &source->arguments, source->spare_arguments};
    for (size_t j = 0; j < job_count; key += key_bytes_of(&jobs[j++].program)) {
        numbering parameters;
        pass_program(&own, &jobs[j], j, &parameters);
        write_key(key, &jobs[j], parameters.constants_end - parameters.constant);
    }
    return RIFFLE_OK;
}

void riffle_source_close(riffle_source *source)
{
    riffle_cached_free(source->text, source->capacity + source->key_bytes);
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
