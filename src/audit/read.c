/* From a file's bytes to text, and from there to the reader of its format. */
#include "audit/read.h"

#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <sys/stat.h>

#define MOST_FILE_BYTES ((size_t)1 << 30)

size_t count_lines(const char *begin, const char *end)
{
    size_t lines = 0;
    for (; begin < end; begin++)
        lines += *begin == '\n';
    return lines;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Returns the new end. */
static char *unify_line_ends(char *text, const char *end)
{
    char *to = memchr(text, '\r', (size_t)(end - text));
    if (!to) return (char *)end;
    for (const char *from = to; from < end; from++) {
        if (from[0] == '\r' && from[1] == '\n') continue;
        *to++ = (char)(*from == '\r' ? '\n' : *from);
    }
    *to = '\0';
    return to;
}

static riffle_status decode(const char *path, char *raw, size_t bytes, char **text)
{
    bool wide = starts_with(raw, "\xFF\xFE") || starts_with(raw, "\xFE\xFF");
    if (starts_with(raw, "\xEF\xBB\xBF")) raw += 3, bytes -= 3;
    size_t room = wide ? 2 * bytes : bytes;
    char *end = *text = allocate_zeros(room + 1, 1);
    iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
    if (converter == (iconv_t)-1) return fail("%s: cannot decode it: %s", path, strerror(errno));
    iconv(converter, &raw, &bytes, &end, &room);
    iconv_close(converter);
    end = unify_line_ends(*text, end);
    const char *stop = *text + strlen(*text);
    if (bytes == 0 && stop == end) return RIFFLE_OK;
    return fail_at(path, 1 + count_lines(*text, stop),
                   "this is not UTF-8 text; save the file as UTF-8 CSV, JSON or YAML");
}

static riffle_status read_text(const char *path, char **text)
{
    struct stat file;
    size_t bytes;
    bool too_long = stat(path, &file) == 0 && (size_t)file.st_size > MOST_FILE_BYTES;
    char *raw = too_long ? NULL : riffle_read_file(path, MOST_FILE_BYTES, &bytes);
    if (!raw)
        return fail("%s: cannot read it: %s", path,
                    too_long || errno == EFBIG ? "it is past the limit of 1 GiB" : strerror(errno));
    riffle_status status = decode(path, raw, bytes, text);
    free(raw);
    return status;
}

static bool is_yaml(const char *text)
{
    while (*(text += strspn(text, " \t\n")) == '#')
        text += strcspn(text, "\n");
    static const char *const starts[] = {"---\n", "--- #", "%YAML", "mode:", "key:"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(text, starts[i])) return true;
    return false;
}

static riffle_status parse(char *text, bool is_model, record_set *set)
{
    bool json = text[strspn(text, " \t\n")] == '{', yaml = is_yaml(text);
    if (!json && !yaml) return read_csv(text, is_model, set);
    if (is_model) return fail_at(set->file, 1, "a model must be CSV, with a class column");
    return json ? read_json(text, set) : read_exegesis(text, set);
}

static riffle_status read_records(const char *path, bool is_model, record_set *set)
{
    *set = (record_set){.file = path, .header_line = 1};
    char *text = NULL;
    riffle_status status = read_text(path, &text);
    if (status == RIFFLE_OK) status = parse(text, is_model, set);
    free(text);
    if (status != RIFFLE_OK || set->count) return status;
    return fail_at(path, set->header_line, "the file has no records");
}

riffle_status read_measurements(const char *path, record_set *set)
{
    return read_records(path, false, set);
}

riffle_status read_model(const char *path, record_set *model)
{
    TRY(read_records(path, true, model));
    for (size_t i = 0; i < model->count; i++) {
        const record *row = &model->records[i];
        if (row->error != NO_NAME)
            return fail_at(path, row->line, "a row of a model cannot have an error");
        if (row->class_number != i)
            return fail_at(path, row->line, "the class '%.80s' is already on line %u",
                           name_at(&model->classes, row->class_number),
                           model->records[row->class_number].line);
    }
    return RIFFLE_OK;
}
