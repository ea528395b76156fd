/* One line of progress on standard error, if that is a terminal. */
#ifndef RIFFLE_CLI_PROGRESS_H
#define RIFFLE_CLI_PROGRESS_H

#include <stddef.h>

void progress_show(const char *activity, size_t done, size_t total);
void progress_clear(void);

#endif
