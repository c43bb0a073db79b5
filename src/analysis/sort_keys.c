#include "analysis/sort_keys.h"

#include "analysis/names.h"
#include "base/text.h"
#include "model/fault_kind.h"

static uint32_t thread_of(const struct tables *tables, const struct event *event)
{
    return (uint32_t)event->thread;
}

static uint32_t kind_of(const struct tables *tables, const struct event *event)
{
    return event->type == EVENT_FAULT ? (uint32_t)event->kind : FAULT_KIND_COUNT;
}

static uint32_t file_of(const struct tables *tables, const struct event *event)
{
    return tables->mappings.items[event->mapping].file;
}

static label kind_label(struct tables *tables, uint32_t kind)
{
    return strings_intern(&tables->strings,
                          kind < FAULT_KIND_COUNT ? fault_kinds[kind].name : "[no fault]");
}

static label file_label(struct tables *tables, file_id file)
{
    return tables->files.items[file].path;
}

static label dso_label(struct tables *tables, frame_id frame)
{
    return strings_intern(&tables->strings, names_file(tables, tables->frames.items[frame].file));
}

static label symbol_label(struct tables *tables, frame_id frame)
{
    bool is_kernel = tables->files.items[tables->frames.items[frame].file].kind == FILE_KERNEL;
    return names_frame(tables, frame) | (is_kernel ? LABEL_IN_KERNEL : 0);
}

// Where an abbreviation fits several, the first wins.
static const struct sort_key keys[] = {
    {"comm", "Command", .id_of = thread_of, .label_of = names_thread},
    {"dso", "Shared Object", .label_of = dso_label},
    {"symbol", "Symbol", .shows_mode = true, .label_of = symbol_label},
    {"kind", "Kind", .id_of = kind_of, .label_of = kind_label},
    {"file", "Memory Touched", .id_of = file_of, .label_of = file_label},
};

static const struct sort_key *find_key(const char *name)
{
    for (size_t i = 0; *name && i < ARRAY_LENGTH(keys); i++) {
        if (strncasecmp(keys[i].name, name, strlen(name)) == 0)
            return &keys[i];
    }
    return NULL;
}

static struct error *unknown_key(const char *name)
{
    const char *names[ARRAY_LENGTH(keys) + 1] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        names[i] = keys[i].name;
    return text_not_among(name, "a sort key", names);
}

static struct error *add_key(struct sort_order *order, const char *name)
{
    const struct sort_key *key = find_key(name);
    if (!key)
        return unknown_key(name);
    for (size_t i = 0; i < order->count; i++) {
        if (order->keys[i] == key)
            return NULL;
    }
    if (order->count == SORT_KEY_LIMIT)
        return error_usage("there can be at most %d sort keys", SORT_KEY_LIMIT);
    order->keys[order->count++] = key;
    return NULL;
}

struct error *sort_order_parse(struct sort_order *order, const char *text)
{
    AUTO_FREE char *list = memory_string(text);
    for (char *rest = list; rest;)
        TRY(add_key(order, strsep(&rest, ",")));
    return NULL;
}

bool sort_order_has_frames(const struct sort_order *order)
{
    for (size_t i = 0; i < order->count; i++) {
        if (!order->keys[i]->id_of)
            return true;
    }
    return false;
}
