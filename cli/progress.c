#include "progress.h"

#include "base/common.h"

#include <stdio.h>
#include <unistd.h>

enum { REFRESH_NS = 100000000 };

static int64_t shown_at;

void progress_show(const char *activity, size_t done, size_t total)
{
    int64_t now = monotonic_ns();
    if ((shown_at && now - shown_at < REFRESH_NS) || !isatty(STDERR_FILENO)) return;
    shown_at = now;
    fprintf(stderr, "\r%s %3.0f%% (%zu of %zu)\033[K", activity,
            100.0 * (double)done / (double)max_size(total, 1), done, total);
}

void progress_clear(void)
{
    if (shown_at) fputs("\r\033[K", stderr);
    shown_at = 0;
}
