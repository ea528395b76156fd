/* riffle info */
#include "command.h"

#include <stdio.h>

static const char *const optional_kinds[] = {"opencl", "cuda"};

static const char *why_unavailable(const char *kind)
{
    riffle_device *device;
    return riffle_device_find(kind, &device) == RIFFLE_OK ? NULL : riffle_last_error();
}

static const char *instruction_set(void)
{
    return riffle_device_describe(riffle_device_at(0))->driver;
}

static json_t *as_json(void)
{
    json_t *devices = json_array(), *unavailable = json_object();
    const riffle_device_info *info;
    for (size_t i = 0; (info = riffle_device_describe(riffle_device_at(i))); i++)
        json_array_append_new(devices, json_pack("{ss ss ss ss sI}", "name", info->name, "model",
                                                 info->model, "architecture", info->architecture,
                                                 "driver", info->driver, "memory_bytes",
                                                 (json_int_t)info->memory_bytes));
    for (size_t i = 0; i < COUNT_OF(optional_kinds); i++) {
        const char *reason = why_unavailable(optional_kinds[i]);
        if (reason) json_object_set_new(unavailable, optional_kinds[i], json_string(reason));
    }
    return json_pack("{ss ss si so so}", "version", riffle_version(), "isa", instruction_set(),
                     "threads", riffle_get_threads(), "devices", devices, "unavailable",
                     unavailable);
}

static riffle_status run(int count, char **arguments)
{
    bool json = false;
    word_list rest;
    TRY(parse_flags(count, arguments, &(flag){"json", .present = &json}, 1, 0, &rest));
    if (json) return print_json(as_json());
    printf("Riffle %s\ninstruction set: %s\nthreads: %d\n\n", riffle_version(), instruction_set(),
           riffle_get_threads());
    const riffle_device_info *info;
    for (size_t i = 0; (info = riffle_device_describe(riffle_device_at(i))); i++)
        printf("%-9s %s (%s%s%.1f GiB)\n", info->name, info->model, info->architecture,
               *info->architecture ? ", " : "", (double)info->memory_bytes / (1 << 30));
    for (size_t i = 0; i < COUNT_OF(optional_kinds); i++) {
        const char *reason = why_unavailable(optional_kinds[i]);
        if (reason) puts(reason);
    }
    return RIFFLE_OK;
}

const command info_command = {
    "info", "show the devices and the instruction set",
    "Usage: riffle info [--json]\n\n"
    "Shows the instruction set and threads in use, the devices, and why any kind is unavailable.\n",
    run};
