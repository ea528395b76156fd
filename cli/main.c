/* The riffle command: picks the subcommand and turns its result into an exit status. */
#include "command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int success_status;

static const command *const commands[] = {&merge_command, &sort_command,   &top_k_command,
                                          &info_command,  &config_command, &bench_command,
                                          &tune_command,  &audit_command};

static void print_usage(FILE *file)
{
    fputs("Usage: riffle COMMAND [OPTIONS]\n\nArray primitives at memory speed.\n\n", file);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(file, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'riffle COMMAND --help' describes one; 'riffle --version' gives the version.\n", file);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static riffle_status run(const command *chosen, int count, char **arguments)
{
    for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++) {
        if (!is_help(arguments[i])) continue;
        fputs(chosen->help, stdout);
        return RIFFLE_OK;
    }
    /* Reports bad settings in the environment, whichever device the command goes on to use. */
    riffle_device *cpu;
    TRY(riffle_device_find("cpu", &cpu));
    return chosen->run(count, arguments);
}

static riffle_status dispatch(int count, char **arguments)
{
    const char *name = arguments[0];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0) return run(commands[i], count, arguments);
    if (strcmp(name, "--version") == 0)
        printf("riffle %s\n", riffle_version());
    else if (is_help(name) || strcmp(name, "help") == 0)
        print_usage(stdout);
    else
        return fail("unknown command '%s'; try 'riffle --help'", name);
    return RIFFLE_OK;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    riffle_status status = dispatch(count - 1, arguments + 1);
    if (status == RIFFLE_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail("cannot write to standard output: %s", strerror(errno));
    if (status == RIFFLE_OK) return success_status;
    fputs("riffle: ", stderr);
    /* A message may quote a file. Only a compiler's has lines of its own. */
    char message[RIFFLE_MESSAGE_BYTES], *rest = message;
    snprintf(message, sizeof message, "%s", riffle_last_error());
    for (const char *line; (line = strsep(&rest, "\n")); fputc('\n', stderr))
        print_plain(stderr, line);
    return EXIT_ERROR;
}
