/* What the subcommands share. Each returns a status, and main prints the message of a failure. */
#ifndef RIFFLE_CLI_COMMAND_H
#define RIFFLE_CLI_COMMAND_H

#include "base/status.h"

#include <riffle/riffle.h>

#include <jansson.h>

#define fail(...) riffle_fail(RIFFLE_ERROR_ARGUMENT, __VA_ARGS__)

typedef struct command {
    const char *name, *summary, *help;
    riffle_status (*run)(int count, char **arguments);
} command;

extern const command info_command, merge_command, sort_command, top_k_command, config_command,
    bench_command;

/* An option fills exactly one of the three. */
typedef struct flag {
    const char *name;
    char letter;
    bool *present;
    const char **text;
    size_t *number;
} flag;

#define MOST_FLAGS 16

typedef struct word_list {
    char **words;
    size_t count;
} word_list;

/* Returns the words that are no options, of which there may be `most_words`. */
riffle_status parse_flags(int count, char **arguments, const flag *flags, size_t flag_count,
                          size_t most_words, word_list *rest);

static inline bool is_cpu(const riffle_device *device) { return device == riffle_device_at(0); }

/* Takes over `document`. */
riffle_status print_json(json_t *document);

#endif
