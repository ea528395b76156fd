/* riffle config */
#include "command.h"

#include "backend/backend.h"

#include <stdio.h>

static const char *const level_names[] = {"device", "architecture", "family", "generic"};

static riffle_status find_operation(const char *name, riffle_opcode *code)
{
    for (*code = 0; *code < RIFFLE_OP_COUNT; ++*code)
        if (strcmp(operation_name(name), riffle_signatures[*code].operation) == 0) return RIFFLE_OK;
    riffle_set_error("config needs an operation as its first argument:");
    for (int i = 0; i < RIFFLE_OP_COUNT; i++)
        riffle_set_error("%s%s %s", riffle_last_error(), i ? "," : "",
                         riffle_signatures[i].operation);
    return RIFFLE_ERROR_ARGUMENT;
}

static json_t *as_json(const riffle_query *query, const riffle_choice *choice)
{
    json_t *report = json_pack("{ss ss}", "operation", query->signature->operation, "architecture",
                               query->target->names[RIFFLE_LEVEL_ARCHITECTURE]);
    for (size_t d = 0; d < query->signature->dimension_count; d++)
        json_object_set_new(report, query->signature->dimensions[d].name,
                            json_integer((json_int_t)query->dimensions[d]));
    for (size_t p = 0; p < query->parameters->count; p++)
        json_object_set_new(report, query->parameters->items[p].name,
                            json_integer((json_int_t)choice->values[p]));
    const riffle_row *row = choice->row;
    json_object_set_new(report, "source",
                        json_pack("{ss sI ss ss ss so}", "file", row->file, "line",
                                  (json_int_t)row->line, "level", level_names[choice->level],
                                  "architecture", query->target->names[choice->level], "origin",
                                  row->measured ? "measured" : "default", "cost",
                                  row->cost > 0 ? json_real(row->cost) : json_null()));
    return report;
}

static void print_text(const riffle_query *query, const riffle_choice *choice)
{
    const char *architecture = query->target->names[RIFFLE_LEVEL_ARCHITECTURE];
    printf("%s on %s", query->signature->operation,
           *architecture ? architecture : query->target->names[RIFFLE_LEVEL_DEVICE]);
    for (size_t d = 0; d < query->signature->dimension_count; d++)
        printf(" %s=%zu", query->signature->dimensions[d].name, query->dimensions[d]);
    for (size_t p = 0; p < query->parameters->count; p++)
        printf("\n  %s = %zu", query->parameters->items[p].name, choice->values[p]);
    const riffle_row *row = choice->row;
    printf("\nfrom %s:%zu, a %s row for %s (%s)", row->file, row->line,
           row->measured ? "measured" : "default", query->target->names[choice->level],
           level_names[choice->level]);
    if (row->cost > 0) printf(", expected to cost %.3g plain copies", row->cost);
    putchar('\n');
}

static riffle_status find_target(const char *device_name, const char *architecture,
                                 riffle_target *target)
{
    if (device_name && architecture) return fail("give --device or --arch, not both");
    if (architecture) {
        riffle_target_init(target, "", architecture, NULL);
        return RIFFLE_OK;
    }
    riffle_device *device;
    TRY(riffle_device_find(device_name ? device_name : "cpu", &device));
    *target = device->target;
    return RIFFLE_OK;
}

static riffle_status run(int count, char **arguments)
{
    riffle_opcode code;
    TRY(find_operation(count > 1 ? arguments[1] : "", &code));
    static riffle_target target;
    const riffle_signature *signature = &riffle_signatures[code];
    riffle_query query = {.target = &target, .signature = signature};

    bool json = false;
    const char *device = NULL, *architecture = NULL;
    flag flags[MOST_FLAGS] = {
        {"json", .present = &json}, {"device", .text = &device}, {"arch", .text = &architecture}};
    char names[RIFFLE_MAX_DIMENSIONS][32];
    for (size_t d = 0; d < signature->dimension_count; d++) {
        snprintf(names[d], sizeof names[d], "%s", signature->dimensions[d].name);
        for (char *gap; (gap = strchr(names[d], '_'));)
            *gap = '-';
        query.dimensions[d] = signature->dimensions[d].typical;
        flags[3 + d] = (flag){names[d], .number = &query.dimensions[d]};
    }
    word_list rest;
    TRY(parse_flags(count, arguments, flags, 3 + signature->dimension_count, 1, &rest));
    for (size_t d = 0; d < signature->dimension_count; d++)
        if (query.dimensions[d] < signature->dimensions[d].least || query.dimensions[d] > INT64_MAX)
            return fail("--%s cannot be %zu", names[d], query.dimensions[d]);

    TRY(find_target(device, architecture, &target));
    query.parameters = &(riffle_target_is_cpu(&target) ? &riffle_cpu_backend : &riffle_gpu_backend)
                            ->kernels[code]
                            ->parameters;
    riffle_choice choice;
    TRY(riffle_lookup(&query, &choice));
    if (json) return print_json(as_json(&query, &choice));
    print_text(&query, &choice);
    return RIFFLE_OK;
}

const command config_command = {
    "config", "show the tuning row that applies, and its source",
    "Usage: riffle config OPERATION [--device D | --arch A] [DIMENSIONS] [--json]\n\n"
    "Shows the parameters that an operation would use, and the row they come from.\n\n"
    "  --device D        a device of this machine (default: cpu)\n"
    "  --arch A          any architecture, such as gfx90a, sm_90 or zen5/avx512\n\n"
    "Dimensions; each operation takes those that its report shows:\n"
    "  --key-bytes N, --element-bytes N   default 4\n"
    "  --value-bytes N                    default 0, for keys alone\n"
    "  --size-class N                     floor(log2(elements)); default 20\n"
    "  --k N, --rows N                    of top_k and of matmul\n",
    run};
