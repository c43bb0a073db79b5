#include "kernel/opened.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kernel/perf_open.h"

static struct error *open_on_cpus(struct opened *opened, const struct perf_event_attr *attributes,
                                  const struct target *target, int tid)
{
    bool is_cgroup = target->kind == TARGET_CGROUP;
    for (size_t i = 0; i < target->cpus.count; i++) {
        struct opened_instance instance = {.cpu_index = i};
        instance.fd = perf_open(attributes, is_cgroup ? target->cgroup_fd : tid,
                                target->cpus.items[i], -1, is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
        if (instance.fd == -ESRCH)
            return NULL;
        if (instance.fd < 0) {
            struct error *error =
                error_new("%s", perf_explain_open(-instance.fd, attributes, tid).text);
            error->code = -instance.fd;
            return error;
        }
        ioctl(instance.fd, PERF_EVENT_IOC_ID, &instance.id);
        vector_push(&opened->instances, instance);
    }
    return NULL;
}

// A descendant that runs setuid is out of reach, but no reason to give up on the rest.
static bool may_pass_over(const struct error *error, const struct target *target, int tid)
{
    return error->code == EACCES && target->kind == TARGET_PROCESSES &&
           !id_list_has(&target->settings->pids, proc_process_of(tid)) &&
           target->tids.items[0] != tid;
}

struct error *opened_init(struct opened *opened, const struct perf_event_attr *attributes,
                          const struct target *target)
{
    struct perf_event_attr placed = *attributes;
    placed.disabled = 1;
    placed.enable_on_exec = target->kind == TARGET_COMMAND;
    placed.inherit = target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES;
    if (target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP)
        return open_on_cpus(opened, &placed, target, -1);

    vector_each (tid, &target->tids) {
        struct error *error = open_on_cpus(opened, &placed, target, *tid);
        if (error && !may_pass_over(error, target, *tid))
            return error;
        error_free(error);
    }
    return opened->instances.count ? NULL : error_new("the target has exited");
}

void opened_deinit(struct opened *opened)
{
    vector_each (instance, &opened->instances)
        close(instance->fd);
    vector_deinit(&opened->instances);
    opened->ended = 0;
}

void opened_enable(const struct opened *opened, bool is_enabled)
{
    vector_each (instance, &opened->instances)
        ioctl(instance->fd, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool opened_has_ended(struct opened *opened)
{
    for (; opened->ended < opened->instances.count; opened->ended++) {
        struct pollfd state = {.fd = opened->instances.items[opened->ended].fd};
        if (poll(&state, 1, 0) != 1 || !(state.revents & POLLHUP))
            return false;
    }
    return true;
}

uint64_t opened_lost(const struct opened *opened)
{
    uint64_t lost = 0;
    vector_each (instance, &opened->instances) {
        struct {
            uint64_t count, lost;
        } values;
        if (read(instance->fd, &values, sizeof(values)) == sizeof(values))
            lost += values.lost;
    }
    return lost;
}
