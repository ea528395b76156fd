/* riffle top-k: reads the file in pieces, each behind the best keys so far. Those come from earlier
 * in the file, so the lowest place still wins a tie. */
#include "array_output.h"
#include "input.h"
#include "piece.h"
#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_PIECE_KEYS ((size_t)1 << 19)

typedef struct file_selection {
    const char *output, *indices_output, *dtype;
    size_t k;
    bool json;
    riffle_top_k_options options;
    riffle_device *device;
    riffle_stream *stream;
    input_file input;
    piece keys, best, places;
    int64_t *indices; /* of the best, in the file */
} file_selection;

static riffle_status take_piece(file_selection *s, size_t kept, size_t fresh)
{
    size_t bytes = riffle_type_bytes(s->input.type.type), first = s->input.count - s->input.unread;
    progress_show("reading", first, s->input.count);
    memcpy(s->keys.data, s->best.data, kept * bytes);
    TRY(input_read(&s->input, s->keys.data + kept * bytes, fresh));
    TRY(piece_upload(&s->keys, kept + fresh));
    TRY(riffle_top_k(s->stream, piece_view(&s->keys, kept + fresh), s->k,
                     piece_view(&s->best, s->k), piece_view(&s->places, s->k), &s->options));
    TRY(piece_download(&s->best, s->k));
    TRY(piece_download(&s->places, s->k));
    int64_t *places = (int64_t *)s->places.data;
    for (size_t i = 0; i < s->k; i++)
        places[i] =
            (size_t)places[i] < kept ? s->indices[places[i]] : places[i] + (int64_t)(first - kept);
    memcpy(s->indices, places, s->k * sizeof *places);
    return RIFFLE_OK;
}

static riffle_status select_from_file(file_selection *s)
{
    if (s->k > s->input.count)
        return fail("%s: k is %zu, but it has only %zu keys", s->input.path, s->k, s->input.count);
    size_t fresh =
        min_size(s->input.count,
                 max_size(4 * s->k, is_cpu(s->device) ? LEAST_PIECE_KEYS : 32 * LEAST_PIECE_KEYS));
    if (!is_cpu(s->device)) TRY(riffle_stream_create(s->device, &s->stream));
    TRY(piece_create(&s->keys, s->device, s->input.type.type, s->k + fresh));
    TRY(piece_create(&s->best, s->device, s->input.type.type, s->k));
    TRY(piece_create(&s->places, s->device, RIFFLE_I64, s->k));
    if (!(s->indices = calloc(s->k + 1, sizeof *s->indices)))
        return riffle_fail_memory(s->k * sizeof *s->indices);
    for (size_t kept = 0; s->input.unread; kept = s->k)
        TRY(take_piece(s, kept, min_size(fresh, s->input.unread)));
    progress_clear();
    return RIFFLE_OK;
}

/* Written by hand, because Jansson has no unsigned 64-bit integers. */
static void print_json_lists(const file_selection *s)
{
    char text[KEY_TEXT_BYTES];
    printf("{\"dtype\": \"%s\", \"values\": [", s->input.type.name);
    for (size_t i = 0; i < s->k; i++) {
        const char *quote = format_key(s->input.type.type, s->best.data, i, text) ? "" : "\"";
        printf("%s%s%s%s", i ? ", " : "", quote, text, quote);
    }
    printf("], \"indices\": [");
    for (size_t i = 0; i < s->k; i++)
        printf("%s%lld", i ? ", " : "", (long long)s->indices[i]);
    printf("]}\n");
}

static riffle_status save(const char *path, const file_type *type, void *elements,
                          const file_selection *s)
{
    riffle_status status = array_output_open(path, type, s->k, s->dtype);
    return output_close(status == RIFFLE_OK ? array_output_write(elements, s->k) : status);
}

static riffle_status report(const file_selection *s)
{
    char text[KEY_TEXT_BYTES];
    if (s->json) print_json_lists(s);
    for (size_t i = 0; !s->json && !s->output && !s->indices_output && i < s->k; i++) {
        format_key(s->input.type.type, s->best.data, i, text);
        printf("%lld\t%s\n", (long long)s->indices[i], text);
    }
    if (s->indices_output)
        TRY(save(s->indices_output, &(file_type){RIFFLE_I64, false, "i8"}, s->indices, s));
    return s->output ? save(s->output, &s->input.type, s->best.data, s) : RIFFLE_OK;
}

static riffle_status run(int count, char **arguments)
{
    file_selection s = {.k = SIZE_MAX};
    const char *device = "cpu";
    const flag flags[] = {
        {"k", 'k', .number = &s.k},         {"smallest", .present = &s.options.smallest},
        {"output", 'o', .text = &s.output}, {"indices", .text = &s.indices_output},
        {"json", .present = &s.json},       {"device", .text = &device},
        {"dtype", .text = &s.dtype},
    };
    word_list paths;
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), 1, &paths));
    if (paths.count == 0) return fail("top-k needs an input file; try 'riffle top-k --help'");
    if (s.k == SIZE_MAX) return fail("top-k needs to know how many: -k 10");
    if (s.output && s.indices_output && strcmp(s.output, s.indices_output) == 0)
        return fail("%s cannot hold both the keys and the indices", s.output);
    TRY(riffle_device_find(device, &s.device));
    riffle_status status = input_open(&s.input, paths.words[0], s.dtype);
    if (status == RIFFLE_OK) status = select_from_file(&s);
    if (status == RIFFLE_OK) status = report(&s);
    progress_clear();
    free(s.indices);
    piece_destroy(&s.keys);
    piece_destroy(&s.best);
    piece_destroy(&s.places);
    riffle_stream_destroy(s.stream);
    input_close(&s.input);
    return status;
}

const command top_k_command = {
    "top-k", "find the largest or smallest keys of a file",
    "Usage: riffle top-k IN.npy -k K [OPTIONS]\n\n"
    "Prints the index and value of the K largest keys, best first. On ties the lowest index wins,\n"
    "and NaN appears only when the numbers run out. The file may be larger than memory.\n\n"
    "  --smallest          the smallest instead\n"
    "  -o, --output FILE   write the keys there, and print nothing\n"
    "  --indices FILE      likewise the indices, as int64\n"
    "  --json              print {\"dtype\", \"values\", \"indices\"}\n"
    "  --device D          cpu (default), opencl, cuda, opencl:1, ...\n"
    "  --dtype TYPE        read raw binary, such as uint32, float64 or '>i4'\n",
    run};
