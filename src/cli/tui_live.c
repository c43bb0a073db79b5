#include "cli/tui_live.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "cli/live.h"
#include "cli/reader.h"

// More of a command's output than this stays in its file.
static const off_t MOST_OUTPUT_SHOWN = 16 * KIB;

static struct tui_live *live_of(struct session *session)
{
    return CONTAINER_OF(session, struct tui_live, session);
}

static struct error *take(struct sink *sink, const struct event *event)
{
    struct tui_live *live = CONTAINER_OF(sink, struct tui_live, tee);
    TRY(sink_take(tui_measurer_sink(live->session.measurer), event));
    return sink_take(live->sink, event);
}

static struct error *step(struct session *session)
{
    struct tui_live *live = live_of(session);
    TRY(capture_step(live->capture));
    live->has_ended = capture_is_done(live->capture);
    session->must_end |= live->has_ended;
    return NULL;
}

static void watch_source(struct session *session, source_id source)
{
    capture_watch_source(live_of(session)->capture, source);
}

static struct error *show(struct tui_live *live, const struct capture_settings *settings,
                          struct invocation *invocation, struct view *first)
{
    struct session *session = &live->session;
    struct error *error =
        capture_start(settings, invocation->operands, session->tables, &live->tee, &live->capture);
    if (error) {
        first->class->free(first);
        return error;
    }
    tui_measurer_set_capture(session->measurer, live->capture);
    error = navigator_run(session, first);
    tui_measurer_set_capture(session->measurer, NULL);
    if (!error)
        error = capture_stop(live->capture);
    invocation->status = capture_close(TAKE(live->capture));
    return error;
}

static void pass_on_output(int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size > MOST_OUTPUT_SHOWN) {
        reader_notice("the command's output is in %s", path);
        return;
    }
    char block[4 * KIB];
    ssize_t size;
    for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
        fwrite(block, 1, (size_t)size, stdout);
    if (size == 0 && fflush(stdout) == 0)
        unlink(path);
}

struct error *tui_live_run(struct tui_live *live, struct capture_settings *settings,
                           struct invocation *invocation, struct view *first)
{
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path = memory_format("%s/pfprof-output-XXXXXX", folder ? folder : "/tmp");
    AUTO_CLOSE int output = invocation->operands[0] ? mkostemp(path, O_CLOEXEC | O_APPEND) : -1;
    if (invocation->operands[0] && output < 0) {
        struct error *error = error_from_errno("cannot keep the command's output in %s", path);
        first->class->free(first);
        return error;
    }
    settings->command_output = MAX(output, 0);
    settings->is_interactive = settings->unblocks_signals = true;

    struct session *session = &live->session;
    live->tee = (struct sink){take};
    tui_code_init(&live->code, session->tables, NULL);
    session->code = &live->code.reader;
    session->step = step;
    session->watch_source = watch_source;
    tui_measurer_for_capture(session, settings, invocation->operands);

    sigset_t mask = screen_hold_signals();
    struct error *error = show(live, settings, invocation, first);
    if (output >= 0)
        pass_on_output(output, path);
    tui_measurer_print_commands(session->measurer, live_stream(invocation));
    tui_measurer_free(session->measurer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}
