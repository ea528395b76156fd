#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[RIFFLE_MESSAGE_BYTES];

const char *riffle_last_error(void) { return last_error; }

const char *riffle_version(void) { return RIFFLE_VERSION; }

void riffle_set_error(const char *format, ...)
{
    char message[RIFFLE_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void riffle_error_keep(riffle_error *error, riffle_status status)
{
    if (status == RIFFLE_OK || error->status != RIFFLE_OK) return;
    error->status = status;
    memcpy(error->message, last_error, sizeof last_error);
}
