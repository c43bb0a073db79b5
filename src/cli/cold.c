#include "cli/cold.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/reader.h"
#include "kernel/page_cache.h"

struct error *option_cold(const char *text, void *member)
{
    vector_push((cold_paths *)member, text);
    return NULL;
}

static void warn_of_gaps(const char *path, const struct eviction *eviction)
{
    AUTO_FREE char *name = text_escape(path);
    if (eviction->bytes_kept)
        reader_notice("--cold: %s of %s stayed in memory, as pages do on tmpfs or while a process "
                      "maps them",
                      units_bytes(eviction->bytes_kept).text, name);
    if (eviction->unchecked)
        reader_notice("--cold: cannot tell whether all of %s left memory: the kernel shows that "
                      "only to those who may write to a file",
                      name);
    if (eviction->unreadable)
        reader_notice("--cold: could not open %s of the entries under %s",
                      units_count(eviction->unreadable).text, name);
    else if (!eviction->files)
        reader_notice("--cold: there are no files under %s", name);
}

struct error *cold_evict(const cold_paths *paths)
{
    vector_each (path, paths) {
        struct eviction eviction;
        TRY(error_context(page_cache_evict(*path, &eviction), "--cold"));
        warn_of_gaps(*path, &eviction);
    }
    return NULL;
}
