#include "capture/supervisor.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"

// How long a command has to act on an interrupt before it is told to terminate.
static const uint64_t INTERRUPT_GRACE = SECOND;

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *supervisor_init(struct supervisor *supervisor, char **command,
                              bool takes_standard_output, bool unblocks_signals, int output)
{
    *supervisor = (struct supervisor){.signal_fd = -1};
    struct inheritance *inheritance = &supervisor->inheritance;
    inheritance->loses_standard_output = takes_standard_output;
    inheritance->output = output;
    inheritance->unblocks_signals = unblocks_signals;

    // Attaching takes a descriptor for each event, thread and CPU.
    getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    rlim_t most = inheritance->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});

    // A closed pipe must not kill us before we have ended the command.
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &inheritance->on_pipe);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (!is_ignored(SIGHUP))
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, &inheritance->signal_mask);

    supervisor->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (supervisor->signal_fd < 0)
        return error_from_errno("cannot wait for signals");
    return command && command[0] ? child_spawn(&supervisor->child, command, inheritance) : NULL;
}

void supervisor_deinit(struct supervisor *supervisor)
{
    child_deinit(&supervisor->child);
    if (supervisor->signal_fd >= 0) {
        // A signal that came while we were finishing has been obeyed.
        supervisor_wait(supervisor, -1, 0);
        close(supervisor->signal_fd);
    }
    setrlimit(RLIMIT_NOFILE, &supervisor->inheritance.open_files);
    sigaction(SIGPIPE, &supervisor->inheritance.on_pipe, NULL);
    sigprocmask(SIG_SETMASK, &supervisor->inheritance.signal_mask, NULL);
}

void supervisor_wait(struct supervisor *supervisor, int fd, int milliseconds)
{
    struct pollfd waits[] = {{supervisor->signal_fd, POLLIN}, {fd, POLLIN}};
    if (poll(waits, ARRAY_LENGTH(waits), milliseconds) <= 0 || !waits[0].revents)
        return;
    struct signalfd_siginfo signal;
    while (read(supervisor->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        if (signal.ssi_signo != SIGCHLD) {
            supervisor->stop_signal = (int)signal.ssi_signo;
            supervisor->is_from_terminal = signal.ssi_code == SI_KERNEL;
        } else {
            child_reap(&supervisor->child);
        }
    }
}

bool supervisor_is_done(const struct supervisor *supervisor)
{
    return supervisor->child.has_exited || supervisor->stop_signal ||
           (supervisor->deadline && clock_now() >= supervisor->deadline);
}

// Until the command exits, or `deadline` if that is not 0, or we are told to stop once more.
static void await_exit(struct supervisor *supervisor, uint64_t deadline)
{
    const int check_every = 50;
    supervisor->stop_signal = 0;
    supervisor->deadline = deadline;
    while (!supervisor_is_done(supervisor))
        supervisor_wait(supervisor, -1, check_every);
}

int supervisor_finish(struct supervisor *supervisor)
{
    struct child *child = &supervisor->child;
    if (!child->is_released)
        return 0;

    if (!child->has_exited && supervisor->stop_signal && supervisor->stop_signal != SIGTERM) {
        if (!supervisor->is_from_terminal)
            kill(child->pid, supervisor->stop_signal);
        await_exit(supervisor, clock_now() + INTERRUPT_GRACE);
    }
    // Never SIGKILL: a database may need long to shut down. Another Ctrl-C stops the waiting.
    if (!child->has_exited) {
        kill(child->pid, SIGTERM);
        await_exit(supervisor, 0);
    }
    return child->has_exited ? child->status : 128 + supervisor->stop_signal;
}
