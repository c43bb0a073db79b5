// The keeper is orphaned before the recorder starts to adopt orphans. So it and its hooks inherit
// no events, and are not among the descendants whose faults count as the command's. It has a
// session of its own, so that the Ctrl-C that ends a run does not end the last upload.
#include "cli/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/vector.h"
#include "cli/notice.h"

// Hooks run one at a time. When more files than this wait, the oldest loses its turn.
enum {
    MOST_WAITING = 16
};

enum hook_state {
    HOOK_OVER,
    HOOK_WAITING,
    HOOK_RUNNING,
};

struct kept_file {
    char *path;
    struct stat made; // as the recorder left it
    enum hook_state state;
};

struct keeper {
    const struct keeper_settings *settings;
    VECTOR(struct kept_file) files; // oldest first
    pid_t hook;                     // 0 while none runs
};

static struct kept_file *oldest_in(struct keeper *keeper, enum hook_state state)
{
    vector_each (file, &keeper->files) {
        if (file->state == state)
            return file;
    }
    return NULL;
}

// The path is the shell's $1, and never part of the text that it parses.
static int spawn_hook(const char *hook, char *path, pid_t *out)
{
    bool places_path = strstr(hook, "$1") || strstr(hook, "${1") || strstr(hook, "$@");
    size_t length = strlen(hook);
    while (length && strchr(" \t\n;", hook[length - 1]))
        length--;
    AUTO_FREE char *script =
        places_path ? memory_string(hook) : memory_format("%.*s \"$1\"", (int)length, hook);

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    char *words[] = {(char[]){"sh"}, (char[]){"-c"}, script, (char[]){"on-rotate"}, path, NULL};
    int code = posix_spawn(out, "/bin/sh", NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static void start_hook(struct keeper *keeper)
{
    for (struct kept_file *file; !keeper->hook && (file = oldest_in(keeper, HOOK_WAITING));) {
        int code = spawn_hook(keeper->settings->hook, file->path, &keeper->hook);
        file->state = code ? HOOK_OVER : HOOK_RUNNING;
        if (code)
            notice_print("cannot start --on-rotate for %s: %s", file->path, strerror(code));
    }
}

static void reap_hook(struct keeper *keeper)
{
    int status;
    if (!keeper->hook || waitpid(keeper->hook, &status, WNOHANG) <= 0)
        return;
    struct kept_file *file = oldest_in(keeper, HOOK_RUNNING);
    file->state = HOOK_OVER;
    keeper->hook = 0;
    if (WIFSIGNALED(status))
        notice_print("--on-rotate failed for %s: %s", file->path, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        notice_print("--on-rotate failed for %s: exit status %d", file->path, WEXITSTATUS(status));
}

// A hook may have moved the file, and something else may have its name, and even its inode.
static void remove_if_ours(const struct kept_file *file)
{
    struct stat now;
    bool is_ours = lstat(file->path, &now) == 0 && now.st_dev == file->made.st_dev &&
                   now.st_ino == file->made.st_ino && now.st_size == file->made.st_size;
    if (is_ours && unlink(file->path) < 0)
        notice_print("cannot remove %s: %s", file->path, strerror(errno));
}

static void drop_old_files(struct keeper *keeper)
{
    uint64_t keep = keeper->settings->keep;
    size_t newer = keeper->files.count;
    size_t count = 0;
    vector_each (file, &keeper->files) {
        if (--newer < keep || file->state != HOOK_OVER) {
            keeper->files.items[count++] = *file;
            continue;
        }
        if (keep)
            remove_if_ours(file);
        free(file->path);
    }
    keeper->files.count = count;
}

// False once the recorder has ended.
static bool receive_file(struct keeper *keeper, int socket)
{
    char path[PATH_MAX + 1] = "";
    if (recv(socket, path, PATH_MAX, 0) <= 0)
        return false;
    struct kept_file added = {memory_string(path),
                              .state = keeper->settings->hook ? HOOK_WAITING : HOOK_OVER};
    lstat(path, &added.made);
    vector_push(&keeper->files, added);

    size_t waiting = 0;
    vector_each (file, &keeper->files)
        waiting += file->state == HOOK_WAITING;
    if (waiting > MOST_WAITING) {
        struct kept_file *oldest = oldest_in(keeper, HOOK_WAITING);
        oldest->state = HOOK_OVER;
        notice_print("--on-rotate is %d files behind, and skips %s", MOST_WAITING, oldest->path);
    }
    return true;
}

static void serve(const struct keeper_settings *settings, int socket)
{
    setsid();
    // Standard input and output are the profiled command's.
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    sigprocmask(SIG_BLOCK, &exits, NULL);
    AUTO_CLOSE int exit_fd = signalfd(-1, &exits, SFD_CLOEXEC);

    struct keeper keeper = {settings};
    struct pollfd waits[] = {{socket, POLLIN}, {exit_fd, POLLIN}};
    while (waits[0].fd >= 0 || keeper.hook) {
        if (poll(waits, ARRAY_LENGTH(waits), -1) < 0)
            continue;
        if (waits[0].revents && !receive_file(&keeper, socket))
            waits[0].fd = -1;
        struct signalfd_siginfo news;
        if (waits[1].revents && read(exit_fd, &news, sizeof(news)) > 0)
            reap_hook(&keeper);
        start_hook(&keeper);
        drop_old_files(&keeper);
    }
    vector_each (file, &keeper.files)
        free(file->path);
    vector_deinit(&keeper.files);
}

struct error *keeper_start(const struct keeper_settings *settings, int *out)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_from_errno("cannot start a process for --keep and --on-rotate");
    AUTO_CLOSE int ours = sockets[0];
    AUTO_CLOSE int theirs = sockets[1];
    pid_t parent = fork();
    if (parent < 0)
        return error_from_errno("cannot start a process for --keep and --on-rotate");
    if (parent == 0) {
        close(ours);
        pid_t keeper = fork();
        if (keeper == 0)
            serve(settings, theirs);
        _exit(keeper < 0);
    }
    int status = 0;
    waitpid(parent, &status, 0);
    if (status)
        return error_new("cannot start a process for --keep and --on-rotate");
    *out = take_fd(&ours);
    return NULL;
}

void keeper_hand_over(int keeper, const char *path)
{
    if (send(keeper, path, strlen(path), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        notice_print("cannot apply --keep or --on-rotate to %s: %s", path, strerror(errno));
}

void keeper_finish(int keeper)
{
    shutdown(keeper, SHUT_WR);
    while (recv(keeper, &(char){0}, 1, 0) < 0 && errno == EINTR)
        continue;
    close(keeper);
}
