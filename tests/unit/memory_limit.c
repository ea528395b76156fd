#include "unit.h"

#include "backend/cpu/memory_limit.h"

#include <ftw.h>
#include <sys/stat.h>

static char root[] = "/tmp/riffle-limit-XXXXXX";

static void write_file(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return (void)status, (void)kind, (void)place, remove(path);
}

UNIT_TEST(the_lowest_limit_of_the_groups_counts)
{
    assert_non_null(mkdtemp(root));
    size_t machine = riffle_memory_limit(root);
    write_file("proc/self/cgroup", "5:cpu:/other\n4:memory:/unseen/job\n0::/user/job\n");
    write_file("sys/fs/cgroup/user/job/memory.max", "max\n");
    write_file("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n");
    assert_true(machine > 5000 && riffle_memory_limit(root) == machine);
    write_file("sys/fs/cgroup/user/memory.max", "5000\n");
    assert_int_equal(riffle_memory_limit(root), 5000);
    write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
    assert_int_equal(riffle_memory_limit(root), 3000);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_limit_of_the_groups_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
