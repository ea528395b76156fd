/* Records from the YAML of llvm-exegesis, which has one document for each. */
#include "audit/read.h"

#ifdef RIFFLE_WITHOUT_YAML

riffle_status read_exegesis(const char *text, record_set *set)
{
    (void)text;
    return fail_at(set->file, 1,
                   "this riffle was built without libyaml; install libyaml-dev and build it again");
}

#else

#include <yaml.h>

enum { MOST_DEPTH = 32 };

typedef struct exegesis_reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    record_set *set;
    /* Of the current document. */
    char *name, *config, *error;
    size_t count;
    char *keys[MOST_DIMENSIONS];
    double values[MOST_DIMENSIONS];
    bool has_value;
} exegesis_reader;

/* Starts at the first event of a node and stops at its last. */
typedef riffle_status node_reader(exegesis_reader *reader);

typedef struct field {
    const char *key;
    node_reader *read;
} field;

static size_t current_line(const exegesis_reader *reader)
{
    return reader->event.start_mark.line + 1;
}

#define fail_here(reader, ...) fail_at((reader)->set->file, current_line(reader), __VA_ARGS__)

static const char *scalar(const exegesis_reader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT ? (const char *)reader->event.data.scalar.value
                                                   : NULL;
}

static riffle_status advance(exegesis_reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) return RIFFLE_OK;
    return fail_at(reader->set->file, reader->parser.problem_mark.line + 1, "bad YAML: %s",
                   reader->parser.problem ? reader->parser.problem : "out of memory");
}

static riffle_status skip_node(exegesis_reader *reader)
{
    for (int depth = 0;;) {
        yaml_event_type_t type = reader->event.type;
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (depth == 0) return RIFFLE_OK;
        if (depth > MOST_DEPTH) return fail_here(reader, "nested deeper than %d", MOST_DEPTH);
        TRY(advance(reader));
    }
}

static bool is_null(const exegesis_reader *reader) { return scalar(reader) && !*scalar(reader); }

/* `fields` ends with a null key, whose reader takes all other values. */
static riffle_status read_mapping(exegesis_reader *reader, const field *fields)
{
    if (reader->event.type != YAML_MAPPING_START_EVENT)
        return fail_here(reader, "expected 'key: value' pairs, as llvm-exegesis writes them");
    for (;;) {
        TRY(advance(reader));
        if (reader->event.type == YAML_MAPPING_END_EVENT) return RIFFLE_OK;
        if (!scalar(reader)) return fail_here(reader, "a key must be text");
        const field *found = fields;
        while (found->key && strcmp(found->key, scalar(reader)) != 0)
            found++;
        TRY(advance(reader));
        TRY(found->read(reader));
    }
}

static riffle_status read_list(exegesis_reader *reader, node_reader *read_item)
{
    if (is_null(reader)) return RIFFLE_OK;
    if (reader->event.type != YAML_SEQUENCE_START_EVENT)
        return fail_here(reader, "expected a list");
    for (;;) {
        TRY(advance(reader));
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) return RIFFLE_OK;
        TRY(read_item(reader));
    }
}

static riffle_status read_text(exegesis_reader *reader, char **text)
{
    if (!scalar(reader)) return fail_here(reader, "expected text");
    if (*text) return fail_here(reader, "a key is given twice; records are parted by '---'");
    *text = or_exit(strdup(scalar(reader)));
    return RIFFLE_OK;
}

static riffle_status read_instruction(exegesis_reader *reader)
{
    if (reader->name) return skip_node(reader);
    TRY(read_text(reader, &reader->name));
    reader->name[strcspn(reader->name, " \t")] = '\0';
    return RIFFLE_OK;
}

static riffle_status read_instructions(exegesis_reader *reader)
{
    return read_list(reader, read_instruction);
}

static riffle_status read_config(exegesis_reader *reader)
{
    return read_text(reader, &reader->config);
}

static riffle_status read_error(exegesis_reader *reader)
{
    return read_text(reader, &reader->error);
}

static riffle_status read_identity(exegesis_reader *reader)
{
    static const field fields[] = {
        {"instructions", read_instructions}, {"config", read_config}, {NULL, skip_node}};
    return read_mapping(reader, fields);
}

static riffle_status read_dimension(exegesis_reader *reader)
{
    return read_text(reader, &reader->keys[reader->count - 1]);
}

static riffle_status read_value(exegesis_reader *reader)
{
    const char *text = scalar(reader) ? scalar(reader) : "";
    char *end;
    reader->values[reader->count - 1] = strtod(text, &end);
    reader->has_value = end > text && !*end;
    return reader->has_value ? RIFFLE_OK : fail_here(reader, "'%.80s' is not a number", text);
}

static riffle_status read_measurement(exegesis_reader *reader)
{
    static const field fields[] = {
        {"key", read_dimension}, {"value", read_value}, {NULL, skip_node}};
    if (reader->count == MOST_DIMENSIONS)
        return fail_here(reader, "more dimensions than the limit of %d", MOST_DIMENSIONS);
    reader->keys[reader->count++] = NULL;
    reader->has_value = false;
    TRY(read_mapping(reader, fields));
    if (reader->keys[reader->count - 1] && reader->has_value) return RIFFLE_OK;
    return fail_here(reader, "a measurement needs a key and a value");
}

static riffle_status read_measurements_field(exegesis_reader *reader)
{
    return read_list(reader, read_measurement);
}

static riffle_status add_record(exegesis_reader *reader, size_t line)
{
    record_set *set = reader->set;
    benchmark identity = {reader->name, NULL, reader->config};
    if (reader->error && *reader->error)
        return records_add(set, identity, line, reader->error, NULL);
    if (reader->count == 0)
        return fail_at(set->file, line, "the record has neither measurements nor an error");
    for (size_t d = 0, missing = set->dimension_count ? 0 : reader->count; d < missing; d++)
        TRY(records_add_dimension(set, reader->keys[d], line));
    double values[MOST_DIMENSIONS];
    uint64_t seen = 0;
    for (size_t i = 0; i < reader->count; i++) {
        size_t d = records_find_dimension(set, reader->keys[i]);
        if (d == set->dimension_count || seen >> d & 1 || reader->count != set->dimension_count)
            return fail_at(set->file, line, "the record has other dimensions than that on line %zu",
                           set->header_line);
        seen |= (uint64_t)1 << d;
        values[d] = reader->values[i];
    }
    return records_add(set, identity, line, NULL, values);
}

static void forget_document(exegesis_reader *reader)
{
    free(reader->name);
    free(reader->config);
    free(reader->error);
    reader->name = reader->config = reader->error = NULL;
    while (reader->count)
        free(reader->keys[--reader->count]);
}

static riffle_status read_documents(exegesis_reader *reader)
{
    static const field fields[] = {{"key", read_identity},
                                   {"measurements", read_measurements_field},
                                   {"error", read_error},
                                   {NULL, skip_node}};
    do {
        TRY(advance(reader));
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) continue;
        TRY(advance(reader));
        if (is_null(reader)) continue;
        size_t line = current_line(reader);
        TRY(read_mapping(reader, fields));
        TRY(add_record(reader, line));
        forget_document(reader);
    } while (reader->event.type != YAML_STREAM_END_EVENT);
    return RIFFLE_OK;
}

riffle_status read_exegesis(const char *text, record_set *set)
{
    exegesis_reader reader = {.set = set};
    if (!yaml_parser_initialize(&reader.parser)) return riffle_fail_memory(sizeof reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    riffle_status status = read_documents(&reader);
    forget_document(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return status;
}

#endif
