/* riffle sort: sorts pieces that fit in memory, and if there are several, merges them from disk. */
#include "array_output.h"
#include "file_merge.h"
#include "piece.h"
#include "progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

typedef struct file_sort {
    const char *output, *dtype;
    size_t memory_mib;
    riffle_sort_options options;
    riffle_device *device;
    riffle_stream *stream;
    input_file input;
    piece keys;
    input_file *runs;
    size_t run_count;
} file_sort;

/* Half of the allowance, since a sort may need as much again. */
static size_t piece_bytes(const file_sort *s)
{
    size_t bytes = min_size(s->memory_mib, MIB * MIB) * MIB;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0) bytes = min_size(bytes, limit.rlim_cur / 4);
    return min_size(bytes, riffle_device_describe(s->device)->memory_bytes / 2) / 2;
}

static riffle_status sort_piece(file_sort *s, size_t count)
{
    progress_show("sorting", s->input.count - s->input.unread, s->input.count);
    TRY(input_read(&s->input, s->keys.data, count));
    TRY(piece_upload(&s->keys, count));
    TRY(riffle_sort(s->stream, piece_view(&s->keys, count), piece_view(&s->keys, count),
                    &s->options));
    return piece_download(&s->keys, count);
}

static riffle_status save_run(file_sort *s, size_t count)
{
    input_file *run = &s->runs[s->run_count++];
    *run = (input_file){s->output, output_temporary(), .type = s->input.type, .count = count,
                        .unread = count};
    run->type.big_endian = false;
    if (run->descriptor < 0)
        return fail("%s: cannot create a temporary file: %s", s->output, strerror(errno));
    TRY(write_whole(run->descriptor, s->output, s->keys.data,
                    count * riffle_type_bytes(run->type.type)));
    lseek(run->descriptor, 0, SEEK_SET);
    return RIFFLE_OK;
}

static riffle_status sort_file(file_sort *s)
{
    size_t total = s->input.count,
           capacity =
               min_size(total, piece_bytes(s) / max_size(riffle_type_bytes(s->input.type.type), 1));
    if (!is_cpu(s->device)) TRY(riffle_stream_create(s->device, &s->stream));
    TRY(piece_create(&s->keys, s->device, s->input.type.type, capacity));
    TRY(array_output_open(s->output, &s->input.type, total, s->dtype));
    if (total == capacity) {
        TRY(sort_piece(s, total));
        return array_output_write(s->keys.data, total);
    }
    size_t runs = divide_up(total, max_size(capacity, 1));
    if (!(s->runs = calloc(runs, sizeof *s->runs)))
        return riffle_fail_memory(runs * sizeof *s->runs);
    allow_many_files();
    while (s->input.unread) {
        size_t count = min_size(capacity, s->input.unread);
        TRY(sort_piece(s, count));
        TRY(save_run(s, count));
    }
    piece_destroy(&s->keys);
    riffle_empty_cache(riffle_device_at(0));
    return merge_files(s->runs, s->run_count, s->device, s->options.descending);
}

static riffle_status run(int count, char **arguments)
{
    file_sort s = {.memory_mib = 512};
    const char *device = "cpu";
    const flag flags[] = {
        {"output", 'o', .text = &s.output},  {"device", .text = &device},
        {"dtype", .text = &s.dtype},         {"descending", .present = &s.options.descending},
        {"memory", .number = &s.memory_mib},
    };
    word_list paths;
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), 1, &paths));
    if (paths.count == 0) return fail("sort needs an input file; try 'riffle sort --help'");
    if (!s.output) return fail("sort needs an output file: -o OUT.npy");
    if (s.memory_mib == 0) return fail("--memory must be at least 1 MiB");
    TRY(riffle_device_find(device, &s.device));
    riffle_status status = input_open(&s.input, paths.words[0], s.dtype);
    if (status == RIFFLE_OK) status = output_close(sort_file(&s));
    progress_clear();
    while (s.run_count > 0)
        input_close(&s.runs[--s.run_count]);
    free(s.runs);
    piece_destroy(&s.keys);
    riffle_stream_destroy(s.stream);
    input_close(&s.input);
    return status;
}

const command sort_command = {
    "sort", "sort a file of any size",
    "Usage: riffle sort IN.npy -o OUT.npy [OPTIONS]\n\n"
    "Sorts an array stably, with NaN last. A file larger than memory is sorted in pieces, which\n"
    "need as much disk again beside the output. After any error, an existing output is as it "
    "was.\n\n"
    "  -o, --output FILE   where the result goes; it may be the input\n"
    "  --descending        the largest first\n"
    "  --memory MIB        the most memory to sort in (default: 512)\n"
    "  --device D          cpu (default), opencl, cuda, opencl:1, ...\n"
    "  --dtype TYPE        read raw binary, such as uint32, float64 or '>i4'; the output is\n"
    "                      then raw too, unless its name ends in .npy\n",
    run};
