#include "command.h"

#include "base/text.h"

#include <getopt.h>
#include <stdio.h>

enum { FIRST_LONG_CODE = 256 };

static riffle_status set_flag(const flag *option, const char *value)
{
    if (option->present) *option->present = true;
    if (option->text) *option->text = value;
    if (option->number && !riffle_parse_size(value, option->number))
        return fail("--%s takes a whole number, not '%s'", option->name, value);
    return RIFFLE_OK;
}

riffle_status parse_flags(int count, char **arguments, const flag *flags, size_t flag_count,
                          size_t most_words, word_list *rest)
{
    struct option options[MOST_FLAGS + 1] = {0};
    char letters[2 * MOST_FLAGS + 2] = ":", *letter = letters + 1;
    for (size_t i = 0; i < flag_count; i++) {
        int code = flags[i].letter ? flags[i].letter : FIRST_LONG_CODE + (int)i;
        options[i] = (struct option){
            flags[i].name, flags[i].present ? no_argument : required_argument, NULL, code};
        if (flags[i].letter) *letter++ = flags[i].letter;
        if (flags[i].letter && !flags[i].present) *letter++ = ':';
    }
    for (int code; (code = getopt_long(count, arguments, letters, options, NULL)) != -1;) {
        if (code == ':') return fail("%s needs a value", arguments[optind - 1]);
        size_t i = 0;
        while (i < flag_count && options[i].val != code)
            i++;
        if (i == flag_count) {
            const char short_form[] = {'-', (char)optopt, '\0'};
            return fail("unknown option %s; try 'riffle %s --help'",
                        optopt && optopt < FIRST_LONG_CODE ? short_form : arguments[optind - 1],
                        arguments[0]);
        }
        TRY(set_flag(&flags[i], optarg));
    }
    *rest = (word_list){arguments + optind, (size_t)(count - optind)};
    if (rest->count > most_words)
        return fail("unexpected argument '%s'; try 'riffle %s --help'", rest->words[most_words],
                    arguments[0]);
    return RIFFLE_OK;
}

riffle_status print_json(json_t *document)
{
    if (!document) return fail("cannot write the report as JSON: some text in it is not UTF-8");
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(document);
    return RIFFLE_OK;
}
