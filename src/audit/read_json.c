/* Records from the JSON of `riffle bench` and of Google Benchmark.
 *
 * Both are an object with an array of records. Jansson gets each record alone, so that it has a
 * line number and memory does not grow with the file, and then the rest of the document. */
#include "audit/read.h"

#include <jansson.h>

typedef struct json_format {
    const char *array_key;     /* with its quotes */
    const char *dimensions[3]; /* the first is the default */
    riffle_status (*add)(const json_t *entry, size_t line, record_set *set);
} json_format;

static const char *text_at(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

static riffle_status add_times(const json_t *entry, benchmark identity, double scale, size_t line,
                               record_set *set)
{
    double values[MOST_DIMENSIONS];
    for (size_t d = 0; d < set->dimension_count; d++) {
        const json_t *time = json_object_get(entry, set->dimensions[d]);
        if (json_is_null(time) || json_is_array(time))
            return records_add(set, identity, line, "no finite time", NULL);
        if (!json_is_number(time) || json_number_value(time) < 0)
            return fail_at(set->file, line, "the record needs a time in \"%s\"",
                           set->dimensions[d]);
        values[d] = json_number_value(time) * scale;
    }
    return records_add(set, identity, line, NULL, values);
}

static riffle_status add_riffle_record(const json_t *entry, size_t line, record_set *set)
{
    const char *operation = text_at(entry, "operation"), *type = text_at(entry, "type");
    const json_t *elements = json_object_get(entry, "elements");
    if (!operation || !type || !json_is_number(elements))
        return fail_at(set->file, line,
                       "the record needs \"operation\", \"type\" and \"elements\"");
    char *name = format_text("%s/%s/%.0f", operation, type, json_number_value(elements));
    riffle_status status = add_times(entry, (benchmark){name}, 1, line, set);
    free(name);
    return status;
}

static riffle_status add_google_record(const json_t *entry, size_t line, record_set *set)
{
    const char *run_type = text_at(entry, "run_type"), *unit = text_at(entry, "time_unit");
    if (run_type && strcmp(run_type, "aggregate") == 0) return RIFFLE_OK;
    benchmark identity = {text_at(entry, "name")};
    static const char *const failures[][2] = {{"error_occurred", "error_message"},
                                              {"skipped", "skip_message"}};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        const char *message = text_at(entry, failures[i][1]);
        if (json_is_true(json_object_get(entry, failures[i][0])))
            return records_add(set, identity, line, message ? message : failures[i][0], NULL);
    }
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double scale = 1;
    for (size_t i = 0; i < COUNT_OF(units) && unit; i++, scale *= 1000)
        if (strcmp(unit, units[i]) == 0) return add_times(entry, identity, scale, line, set);
    return fail_at(set->file, line, "\"time_unit\" must be ns, us, ms or s");
}

static const json_format formats[] = {
    {"\"records\"", {"ns_per_element", "copy_ns_per_element", "cost"}, add_riffle_record},
    {"\"benchmarks\"", {"real_time", "cpu_time"}, add_google_record},
};

static const json_format *format_with_key(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strncmp(key, formats[i].array_key, strlen(formats[i].array_key)) == 0)
            return &formats[i];
    return NULL;
}

/* Past the string or single character at `text`. */
static char *skip_token(char *text)
{
    if (*text != '"') return text + 1;
    for (text++; *text && *text != '"'; text++)
        text += text[0] == '\\' && text[1];
    return text + (*text == '"');
}

/* Google Benchmark writes NaN and Infinity, which JSON lacks. Each becomes an empty array. */
static void replace_non_numbers(char *text)
{
    static const char *const words[] = {"NaN", "-NaN", "-Infinity", "Infinity"};
    for (; *text; text = skip_token(text)) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if (text[0] != words[i][0] || text[1] != words[i][1]) continue;
            size_t length = strlen(words[i]);
            if (strncmp(text, words[i], length) == 0) memcpy(text, "[]       ", length);
        }
    }
}

static riffle_status fail_syntax(const record_set *set, size_t line, const json_error_t *error)
{
    return fail_at(set->file, line + (size_t)(error->line > 0 ? error->line - 1 : 0),
                   "bad JSON: %s", error->text);
}

/* Reads the object at `text` and leaves a 0 in its place. */
static riffle_status cut_record(char *text, size_t room, size_t line, const json_format *format,
                                record_set *set)
{
    json_error_t error;
    json_t *entry =
        json_loadb(text, room, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
    if (!entry) return fail_syntax(set, line, &error);
    riffle_status status = format->add(entry, line, set);
    json_decref(entry);
    for (int i = 0; i < error.position; i++)
        if (text[i] != '\n') text[i] = i ? ' ' : '0';
    return status;
}

static riffle_status start_format(const json_format *format, size_t line, record_set *set)
{
    if (set->timings) return fail_at(set->file, line, "the file has a second array of records");
    set->timings = true;
    for (size_t d = 0; d < COUNT_OF(format->dimensions) && format->dimensions[d]; d++)
        TRY(records_add_dimension(set, format->dimensions[d], line));
    return RIFFLE_OK;
}

static riffle_status cut_records(char *text, record_set *set)
{
    const char *end = text + strlen(text);
    const json_format *format = NULL;
    for (size_t line = 1, depth = 0; *text; text = skip_token(text)) {
        if (depth == 1 && *text == '"') format = format_with_key(text);
        if (depth == 1 && *text == '{') format = NULL;
        if (depth == 1 && *text == '[' && format) TRY(start_format(format, line, set));
        if (depth == 2 && format && !strchr(" \t\n,]", *text)) {
            if (*text != '{') return fail_at(set->file, line, "a record must be an object");
            TRY(cut_record(text, (size_t)(end - text), line, format, set));
        }
        depth += *text == '{' || *text == '[';
        depth -= depth && (*text == '}' || *text == ']');
        line += *text == '\n';
        if (depth == 0 && *text == '}') break;
    }
    return RIFFLE_OK;
}

riffle_status read_json(char *text, record_set *set)
{
    replace_non_numbers(text);
    TRY(cut_records(text, set));
    json_error_t error;
    json_t *rest = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    if (!rest) return fail_syntax(set, 1, &error);
    double version = json_number_value(json_object_get(rest, "riffle_bench"));
    bool had_entries = json_array_size(json_object_get(rest, "benchmarks")) > 0;
    json_decref(rest);
    if (version > 1) return fail_at(set->file, 1, "this file needs a newer Riffle");
    if (!set->timings)
        return fail_at(set->file, 1, "expected the JSON of 'riffle bench' or of Google Benchmark");
    if (had_entries && set->count == 0)
        return fail_at(set->file, set->header_line,
                       "the file has only aggregates; the audit needs each repetition");
    return RIFFLE_OK;
}
