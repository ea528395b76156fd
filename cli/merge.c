/* riffle merge */
#include "array_output.h"
#include "file_merge.h"

#include <stdlib.h>
#include <string.h>

typedef struct merge_settings {
    const char *output, *device, *dtype;
    bool descending;
    word_list paths;
} merge_settings;

static riffle_status open_inputs(const merge_settings *settings, input_file *inputs, size_t *opened)
{
    allow_many_files();
    for (size_t r = 0; r < settings->paths.count; r++) {
        ++*opened;
        TRY(input_open(&inputs[r], settings->paths.words[r], settings->dtype));
        if (strcmp(inputs[r].type.name, inputs->type.name) != 0)
            return fail("%s: its type is %s, but that of %s is %s", inputs[r].path,
                        inputs[r].type.name, inputs->path, inputs->type.name);
    }
    return RIFFLE_OK;
}

static riffle_status write_merge(const merge_settings *settings, input_file *inputs)
{
    riffle_device *device;
    TRY(riffle_device_find(settings->device, &device));
    size_t total = 0;
    for (size_t r = 0; r < settings->paths.count; r++)
        total += inputs[r].count;
    TRY(array_output_open(settings->output, &inputs->type, total, settings->dtype));
    return merge_files(inputs, settings->paths.count, device, settings->descending);
}

static riffle_status run(int count, char **arguments)
{
    merge_settings settings = {.device = "cpu"};
    const flag flags[] = {
        {"output", 'o', .text = &settings.output},
        {"device", .text = &settings.device},
        {"dtype", .text = &settings.dtype},
        {"descending", .present = &settings.descending},
    };
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), SIZE_MAX, &settings.paths));
    if (settings.paths.count == 0)
        return fail("merge needs input files; try 'riffle merge --help'");
    if (!settings.output) return fail("merge needs an output file: -o OUT.npy");
    input_file *inputs = calloc(settings.paths.count, sizeof *inputs);
    if (!inputs) return riffle_fail_memory(settings.paths.count * sizeof *inputs);
    size_t opened = 0;
    riffle_status status = open_inputs(&settings, inputs, &opened);
    if (status == RIFFLE_OK) status = output_close(write_merge(&settings, inputs));
    while (opened > 0)
        input_close(&inputs[--opened]);
    free(inputs);
    return status;
}

const command merge_command = {
    "merge", "merge sorted files of any size",
    "Usage: riffle merge A.npy B.npy [MORE...] -o OUT.npy [OPTIONS]\n\n"
    "Merges sorted arrays of one type. On ties the earlier file comes first. The files may be "
    "larger\n"
    "than memory. After any error, an existing output is as it was.\n\n"
    "  -o, --output FILE   where the result goes; it may be one of the inputs\n"
    "  --descending        the inputs and the result are in descending order\n"
    "  --device D          cpu (default), opencl, cuda, opencl:1, ...\n"
    "  --dtype TYPE        read raw binary, such as uint32, float64 or '>i4'; the output is\n"
    "                      then raw too, unless its name ends in .npy\n",
    run};
