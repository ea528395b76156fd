#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLUSH_BYTES ((size_t)8 << 20)

/* Global, for the signal handler. */
static struct {
    const char *name;
    char target[PATH_MAX], draft[PATH_MAX + 16];
    volatile sig_atomic_t has_draft;
    int descriptor;
    size_t written, flushed;
} output = {.descriptor = -1};

static riffle_status fail_to(const char *action)
{
    return fail("%s: cannot %s: %s", output.name, action, strerror(errno));
}

static void remove_draft_and_die(int number)
{
    if (output.has_draft) unlink(output.draft);
    raise(number);
}

static void catch_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction previous,
            action = {.sa_handler = remove_draft_and_die, .sa_flags = (int)SA_RESETHAND};
        /* Under nohup a hang-up stays ignored. */
        if (sigaction(fatal[i], NULL, &previous) == 0 && previous.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    /* A limit on file size then shows as an error from write. */
    signal(SIGXFSZ, SIG_IGN);
}

/* No signal may come between creating a file and arranging for its removal. */
static sigset_t hold_signals(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    return previous;
}

static riffle_status open_draft(const struct stat *existing, size_t bytes)
{
    /* Replace what a link points to, not the link. */
    if (existing ? !realpath(output.name, output.target) || access(output.target, W_OK) != 0
                 : snprintf(output.target, PATH_MAX, "%s", output.name) >= PATH_MAX)
        return fail_to("write");
    const char *slash = strrchr(output.target, '/');
    snprintf(output.draft, sizeof output.draft, "%.*s.riffle-XXXXXX",
             slash ? (int)(slash + 1 - output.target) : 0, output.target);
    catch_signals();
    sigset_t signals = hold_signals();
    output.descriptor = mkostemp(output.draft, O_CLOEXEC);
    output.has_draft = output.descriptor >= 0;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (!output.has_draft) return fail_to("create");

    mode_t mask = umask(0), mode = existing ? existing->st_mode & 0777 : 0666 & ~mask;
    umask(mask);
    /* If the group cannot be kept, its rights must not pass to another. */
    if (existing && fchown(output.descriptor, existing->st_uid, existing->st_gid) != 0 &&
        fchown(output.descriptor, (uid_t)-1, existing->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG;
    fchmod(output.descriptor, mode);
    /* Finds a full disk before the work, where the file system can. */
    if (bytes && fallocate(output.descriptor, 0, 0, (off_t)bytes) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return fail_to("write");
    return RIFFLE_OK;
}

riffle_status output_open(const char *path, size_t bytes)
{
    output.name = path;
    output.written = output.flushed = 0;
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (!exists || S_ISREG(existing.st_mode)) return open_draft(exists ? &existing : NULL, bytes);
    output.descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return output.descriptor < 0 ? fail_to("open") : RIFFLE_OK;
}

int output_temporary(void)
{
    char path[PATH_MAX + 32];
    const char *folder = getenv("TMPDIR");
    if (output.has_draft)
        snprintf(path, sizeof path, "%s-XXXXXX", output.draft);
    else
        snprintf(path, sizeof path, "%s/riffle-XXXXXX", folder && *folder ? folder : "/var/tmp");
    sigset_t signals = hold_signals();
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return descriptor;
}

riffle_status write_whole(int descriptor, const char *name, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t result = write(descriptor, (const char *)data + done, bytes - done);
        if (result < 0 && errno != EINTR)
            return fail("%s: cannot write: %s", name, strerror(errno));
        if (result > 0) done += (size_t)result;
    }
    return RIFFLE_OK;
}

riffle_status output_write(const void *data, size_t bytes)
{
    TRY(write_whole(output.descriptor, output.name, data, bytes));
    output.written += bytes;
    /* The disk starts now, so that the final fsync has little to wait for. */
    if (output.has_draft && output.written - output.flushed >= FLUSH_BYTES) {
        sync_file_range(output.descriptor, (off_t)output.flushed,
                        (off_t)(output.written - output.flushed), SYNC_FILE_RANGE_WRITE);
        output.flushed = output.written;
    }
    return RIFFLE_OK;
}

riffle_status output_close(riffle_status status)
{
    if (output.descriptor < 0) return status;
    if (status == RIFFLE_OK && output.has_draft && fsync(output.descriptor) != 0)
        status = fail_to("write");
    if (close(output.descriptor) != 0 && status == RIFFLE_OK) status = fail_to("write");
    if (status == RIFFLE_OK && output.has_draft && rename(output.draft, output.target) != 0)
        status = fail_to("replace");
    if (status != RIFFLE_OK && output.has_draft) unlink(output.draft);
    output.has_draft = false;
    output.descriptor = -1;
    return status;
}

riffle_status output_file(const char *path, const void *data, size_t bytes)
{
    riffle_status status = output_open(path, bytes);
    return output_close(status == RIFFLE_OK ? output_write(data, bytes) : status);
}
