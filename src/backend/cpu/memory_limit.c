/* A container's limit is usually far below the machine's memory, and passing it ends the process.
 */
#include "backend/cpu/memory_limit.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The lowest of a group and those above it. Within a container only the last may be visible. */
static size_t limit_of_group(const char *root, const char *mount, char *group, const char *name)
{
    size_t lowest = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = 0;
        char path[2 * PATH_MAX], text[32];
        snprintf(path, sizeof path, "%s/sys/fs/cgroup%s%s/%s", root, mount, group, name);
        FILE *file = fopen(path, "re");
        size_t limit;
        if (file && fscanf(file, "%31s", text) == 1 && riffle_parse_size(text, &limit))
            lowest = min_size(lowest, limit);
        if (file) fclose(file);
    }
    return lowest;
}

size_t riffle_memory_limit(const char *root)
{
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0) limit = min_size(limit, addresses.rlim_cur);
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    while (groups && fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = 0;
        char *old_kind = strstr(line, ":memory:");
        if (strncmp(line, "0::", 3) == 0)
            limit = min_size(limit, limit_of_group(root, "", line + 3, "memory.max"));
        else if (old_kind)
            limit = min_size(limit, limit_of_group(root, "/memory", old_kind + strlen(":memory:"),
                                                   "memory.limit_in_bytes"));
    }
    if (groups) fclose(groups);
    return limit;
}
