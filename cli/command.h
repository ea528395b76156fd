/* What the subcommands share. Each returns a status, and main prints the message of a failure. */
#ifndef RIFFLE_CLI_COMMAND_H
#define RIFFLE_CLI_COMMAND_H

#include "audit/support.h"

#include <jansson.h>

typedef struct command {
    const char *name, *summary, *help;
    riffle_status (*run)(int count, char **arguments);
} command;

extern const command info_command, merge_command, sort_command, top_k_command, config_command,
    bench_command, tune_command, audit_command;

/* The exit status if the command succeeds. */
extern int success_status;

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

/* An operation as tables spell it, which may differ from its command. Null stays null. */
static inline const char *operation_name(const char *word)
{
    return word && strcmp(word, "top-k") == 0 ? "top_k" : word;
}

/* Takes over `document`. */
riffle_status print_json(json_t *document);

#endif
