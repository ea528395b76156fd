#include "tuning/lookup.h"

#include <stdio.h>
#include <string.h>

/* "NVIDIA H100 (PCIe)" becomes "nvidia-h100-pcie". */
static void append_slug(char *slug, size_t capacity, const char *text)
{
    size_t length = strlen(slug);
    for (bool gap = false; *text && length + 2 < capacity; text++) {
        char letter = (char)(*text >= 'A' && *text <= 'Z' ? *text + 'a' - 'A' : *text);
        bool kept = strchr("abcdefghijklmnopqrstuvwxyz0123456789_./", letter);
        if (kept && gap && length > 0) slug[length++] = '-';
        if (kept) slug[length++] = letter;
        gap = !kept;
    }
    slug[length] = '\0';
}

static const char *family_of(const char *architecture)
{
    if (strncmp(architecture, "gfx", 3) == 0) return "gfx900";
    if (strncmp(architecture, "sm_", 3) == 0) return "nvidia";
    return strcmp(architecture, "pocl") == 0 ? "opencl-cpu" : "";
}

void riffle_target_init(riffle_target *target, const char *model, const char *architecture,
                        const char *family)
{
    *target = (riffle_target){0};
    size_t capacity = sizeof target->names[0];
    char *device = target->names[RIFFLE_LEVEL_DEVICE],
         *exact = target->names[RIFFLE_LEVEL_ARCHITECTURE];
    append_slug(device, capacity, model);
    append_slug(exact, capacity, architecture);
    /* Only a CPU's architecture has a slash, before its instruction set. */
    const char *isa = strchr(exact, '/');
    if (isa && *device) {
        append_slug(device, capacity, "/");
        append_slug(device, capacity, exact);
    }
    snprintf(target->names[RIFFLE_LEVEL_FAMILY], capacity, "%s%.100s", isa ? "cpu" : "",
             isa      ? isa
             : family ? family
                      : family_of(exact));
    append_slug(target->names[RIFFLE_LEVEL_GENERIC], capacity,
                isa || strcmp(exact, "cpu") == 0 ? "cpu" : "gpu");
}

bool riffle_target_is_cpu(const riffle_target *target)
{
    return strcmp(target->names[RIFFLE_LEVEL_GENERIC], "cpu") == 0;
}

static bool lists(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length > 0 && strncmp(list, name, length) == 0 && !name[length]) return true;
    }
    return false;
}

static riffle_status covers(const riffle_row *row, const riffle_query *query, bool *covered)
{
    const riffle_signature *signature = query->signature;
    *covered = true;
    for (size_t i = 0; i < row->dimensions.count; i++) {
        const riffle_field *range = &row->dimensions.items[i];
        size_t d = 0;
        while (d < signature->dimension_count &&
               strcmp(signature->dimensions[d].name, range->name) != 0)
            d++;
        if (d == signature->dimension_count)
            return riffle_fail(RIFFLE_ERROR_SETTING, "%s has no dimension %s", signature->operation,
                               range->name);
        *covered &= range->low <= query->dimensions[d] && query->dimensions[d] <= range->high;
    }
    return RIFFLE_OK;
}

static riffle_status fail_unknown_parameter(const riffle_fields *parameters, const char *name)
{
    riffle_set_error("there is no parameter %s on this device; it has", name);
    for (size_t p = 0; p < parameters->count; p++)
        riffle_set_error("%s%s %s", riffle_last_error(), p ? "," : "", parameters->items[p].name);
    return RIFFLE_ERROR_SETTING;
}

/* Sets the values whose bits in *settled are clear, and sets those bits. */
static riffle_status apply(const riffle_fields *parameters, const riffle_fields *given,
                           size_t *values, unsigned *settled)
{
    for (size_t i = 0; i < given->count; i++) {
        const riffle_field *field = &given->items[i];
        size_t p = 0;
        while (p < parameters->count && strcmp(parameters->items[p].name, field->name) != 0)
            p++;
        if (p == parameters->count) return fail_unknown_parameter(parameters, field->name);
        const riffle_field *range = &parameters->items[p];
        if (field->low < range->low || field->low > range->high)
            return riffle_fail(RIFFLE_ERROR_SETTING, "%s is %zu; it must be from %zu to %zu",
                               field->name, field->low, range->low, range->high);
        if (!(*settled & 1U << p)) values[p] = field->low;
        *settled |= 1U << p;
    }
    return RIFFLE_OK;
}

static riffle_status take_row(const riffle_row *row, riffle_level level, const riffle_query *query,
                              riffle_choice *choice, unsigned *settled)
{
    bool covered;
    TRY(covers(row, query, &covered));
    if (!covered) return RIFFLE_OK;
    if (!choice->row) *choice = (riffle_choice){.row = row, .level = level};
    return apply(query->parameters, &row->parameters, choice->values, settled);
}

static riffle_status consider(const riffle_row *row, riffle_level level, const riffle_query *query,
                              riffle_choice *choice, unsigned *settled)
{
    if (!lists(row->architectures, query->target->names[level]) ||
        !lists(row->operation, query->signature->operation))
        return RIFFLE_OK;
    riffle_choice taken = *choice;
    unsigned now_settled = *settled;
    riffle_status status = take_row(row, level, query, &taken, &now_settled);
    if (status == RIFFLE_OK) *choice = taken, *settled = now_settled;
    /* Kernels change, and a table that another release wrote is then out of date, not damaged. */
    return row->release && strcmp(row->release, RIFFLE_VERSION) != 0 ? RIFFLE_OK : status;
}

riffle_status riffle_lookup_in(const riffle_table *tables, size_t table_count,
                               const riffle_query *query, riffle_choice *choice)
{
    *choice = (riffle_choice){0};
    unsigned settled = 0, all = (1U << query->parameters->count) - 1;
    uint64_t name_bit = riffle_name_bit(query->signature->operation);
    for (size_t t = 0; t < table_count; t++) {
        for (riffle_level level = 0; level < RIFFLE_LEVEL_COUNT; level++) {
            for (size_t r = 0; r < tables[t].row_count && settled != all; r++) {
                const riffle_row *row = &tables[t].rows[r];
                if (row->name_bits & name_bit &&
                    consider(row, level, query, choice, &settled) != RIFFLE_OK)
                    return riffle_fail(RIFFLE_ERROR_SETTING, "%s:%zu: %s", row->file, row->line,
                                       riffle_last_error());
            }
        }
    }
    if (settled == all) return RIFFLE_OK;
    return riffle_fail(RIFFLE_ERROR_SETTING, "no tuning row gives all parameters of %s",
                       query->signature->operation);
}

riffle_status riffle_override(const riffle_fields *parameters, const char *overrides,
                              size_t *values)
{
    char text[256];
    riffle_fields given;
    unsigned settled = 0;
    if (snprintf(text, sizeof text, "%s", overrides) >= (int)sizeof text)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "parameters: longer than %zu bytes",
                           sizeof text - 1);
    if (riffle_parse_parameters(text, &given) != RIFFLE_OK ||
        apply(parameters, &given, values, &settled) != RIFFLE_OK)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "parameters: %s", riffle_last_error());
    return RIFFLE_OK;
}
