/* Finding devices by name or position. */
#include "backend/backend.h"
#include "base/text.h"

#include <riffle/interop.h>

#include <strings.h>

static const struct {
    const char *name;
    riffle_status (*list)(riffle_device_list *list);
} kinds[] = {
    {"cpu", riffle_cpu_devices},
    {"opencl", riffle_opencl_devices},
    {"cuda", riffle_cuda_devices},
};

riffle_status riffle_device_find(const char *name, riffle_device **device)
{
    if (!name || !device)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "device_find: %s is null",
                           name ? "device" : "name");
    *device = NULL;
    size_t length = strcspn(name, ":"), number = 0;
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        if (length != strlen(kinds[k].name) || strncasecmp(name, kinds[k].name, length) != 0)
            continue;
        if (name[length] && !riffle_parse_size(name + length + 1, &number)) break;
        riffle_device_list list;
        riffle_status status = kinds[k].list(&list);
        if (status != RIFFLE_OK)
            return riffle_fail(status, "%s is unavailable: %s", name, riffle_last_error());
        if (number >= list.count)
            return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "%s is unavailable: the last is %s:%zu",
                               name, kinds[k].name, list.count - 1);
        *device = list.devices[number];
        return RIFFLE_OK;
    }
    return riffle_fail(
        RIFFLE_ERROR_ARGUMENT,
        "'%s' is no device name; use cpu, opencl, cuda, or a numbered one such as opencl:1", name);
}

riffle_device *riffle_device_at(size_t index)
{
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        riffle_device_list list;
        if (kinds[k].list(&list) != RIFFLE_OK) continue;
        if (index < list.count) return list.devices[index];
        index -= list.count;
    }
    return NULL;
}

riffle_status riffle_device_context(riffle_device *device, void **context)
{
    if (!device || !context)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "device_context: %s is null",
                           device ? "context" : "device");
    return device->backend->context(device, context);
}

const riffle_device_info *riffle_device_describe(const riffle_device *device)
{
    return device ? &device->info : NULL;
}
