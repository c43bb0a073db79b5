#include "decode/mappings.h"

#include <fnmatch.h>
#include <string.h>

#include "base/mark_protocol.h"
#include "decode/state.h"

// The names that the kernel gives to memory that is no ordinary file. The first match wins.
static const struct naming {
    const char *pattern;
    enum file_kind kind;
    const char *name; // ours, where the kernel's would only puzzle
} namings[] = {
    {"", FILE_ANONYMOUS, "[anon]"},
    {"//anon", FILE_ANONYMOUS, "[anon]"},
    {"/dev/zero", FILE_ANONYMOUS, "[anon]"},
    {"\\[heap]", FILE_ANONYMOUS},
    {"\\[stack*", FILE_ANONYMOUS},
    {"\\[anon:*", FILE_ANONYMOUS},
    {"/dev/zero (deleted)", FILE_SHMEM, "[shared anon]"},
    {"\\[anon_shmem:*", FILE_SHMEM},
    {"/memfd:*", FILE_SHMEM},
    {"/SYSV*", FILE_SHMEM},
    {"/dev/shm/*", FILE_SHMEM},
    {"/anon_hugepage (deleted)", FILE_HUGETLB, "[hugetlb]"},
    {"/dev/*", FILE_SPECIAL},
    {"//*", FILE_SPECIAL},
    {"/*", FILE_REGULAR},
    {"*", FILE_SPECIAL},
};

static struct object *object_for(struct decoder *decoder, const struct mapping_news *news)
{
    const struct naming *naming = namings;
    while (fnmatch(naming->pattern, news->path, 0) != 0 &&
           naming < &namings[ARRAY_LENGTH(namings) - 1])
        naming++;

    uint64_t identity = hash_bytes(news->build_id.data, news->build_id.size);
    if (news->inode && naming->kind != FILE_ANONYMOUS)
        identity = hash_word(news->device) + news->inode;
    // 32-bit processes have a vDSO of their own, under the same name.
    if (naming->kind == FILE_SPECIAL && !news->inode)
        identity += news->start <= UINT32_MAX;

    bool is_new;
    struct object *object =
        objects_get(&decoder->objects, naming->name ? naming->name : news->path,
                    news->is_hugetlb ? FILE_HUGETLB : naming->kind, identity, &is_new);
    if (object->kind == FILE_ANONYMOUS || !(is_new || news->flags & MAPPING_EXECUTE))
        return object;

    struct decoder_host *host = decoder->settings.host;
    if (!host->inspect(host, object, news)) {
        object = objects_supersede(&decoder->objects, object);
        host->inspect(host, object, news);
    }
    return object;
}

static struct region region_for(struct decoder *decoder, const struct mapping_news *news)
{
    struct object *object = object_for(decoder, news);
    return (struct region){.start = news->start,
                           .end = news->end,
                           .offset = object->kind == FILE_ANONYMOUS ? 0 : news->offset,
                           .object = object,
                           .time = news->time,
                           .flags = news->flags};
}

// 0 unless the path is that of a mark.
static string_id mark_name(struct tables *tables, const char *path)
{
    static const char head[] = "/memfd:" MARK_PREFIX;
    static const char tail[] = " (deleted)";
    if (strncmp(path, head, strlen(head)) != 0)
        return 0;
    const char *name = path + strlen(head);
    size_t size = strlen(name);
    if (size >= strlen(tail) && strcmp(name + size - strlen(tail), tail) == 0)
        size -= strlen(tail);
    return strings_intern_bytes(&tables->strings, name, size);
}

struct error *mappings_take(struct decoder *decoder, const struct mapping_news *news)
{
    struct task *task = decoder_task(decoder, news->pid, news->tid);
    string_id name = mark_name(decoder->tables, news->path);
    if (name) {
        struct event mark = event_at(EVENT_MARK, news->time);
        event_set(&mark, FIELD_THREAD, task_thread(task, decoder->tables));
        event_set(&mark, FIELD_NAME, name);
        return sink_take(decoder->sink, &mark);
    }

    struct region region = region_for(decoder, news);
    struct event event = event_at(EVENT_MAPPING, news->time);
    event_set(&event, FIELD_THREAD, task_thread(task, decoder->tables));
    event_set(&event, FIELD_MAPPING, region_mapping(&region, decoder->tables));
    tasks_map(&decoder->tasks, task->process, &region);
    return sink_take(decoder->sink, &event);
}

void decoder_add_mapping(struct decoder *decoder, const struct mapping_news *news)
{
    struct process *process = map_get_pointer(&decoder->tasks.processes, (uint32_t)news->pid);
    if (!process)
        return;
    const struct region *known = space_find(&process->space, news->start);
    if (known && known->end >= news->end)
        return;
    struct region region = region_for(decoder, news);
    tasks_fill(&decoder->tasks, process, &region);
}
