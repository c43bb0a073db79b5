// Each line is "ADDRESS TYPE NAME", and for a module's symbol then a tab and "[MODULE]". There are
// over 100,000, so the text is kept whole and names point into it.
#include "binary/kallsyms.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"

#define MAX_TEXT_SIZE (256 * MIB)
#define READ_SIZE (64 * KIB)
#define KERNEL_PAGE_SIZE 4096

// How a function is listed to those who may not see addresses.
#define HIDDEN_FUNCTION "0000000000000000 T "

// The kernel formats each line as it is read, which is most of the cost: give up early if we can.
static char *read_listing(int fd)
{
    VECTOR(char) text = {0};
    while (text.count < MAX_TEXT_SIZE) {
        vector_reserve(&text, text.count + READ_SIZE + 1);
        char *piece = text.items + text.count;
        ssize_t size = read(fd, piece, READ_SIZE);
        if (size <= 0)
            break;
        text.count += (size_t)size;
        if (text.count <= READ_SIZE &&
            memmem(piece, (size_t)size, HIDDEN_FUNCTION, strlen(HIDDEN_FUNCTION))) {
            text.count = 0;
            break;
        }
    }
    vector_push(&text, '\0');
    return text.items;
}

// Several times as fast as strtoull.
static char *parse_address(char *text, uint64_t *out)
{
    uint64_t address = 0;
    for (; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f'); text++)
        address = address << 4 | (uint64_t)((*text & 0xf) + 9 * (*text >> 6));
    *out = address;
    return text;
}

static bool parse_line(char *line, struct symbol *out, bool *is_in_module)
{
    char *rest = parse_address(line, &out->start);
    if (!out->start || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || !strchr("tTwWdDbB", rest[1]))
        return false;
    char *name = rest + 3;
    char *tab = strchr(name, '\t');
    if (tab)
        *tab = '\0';
    *is_in_module = tab != NULL;
    out->name = name;
    out->is_data = strchr("dDbB", rest[1]) != NULL;
    return name[0] && name[0] != '$';
}

// For a symbol that nothing follows closely: the kernel's last, and the last of all.
static void end_within_a_page(struct symbol *symbol)
{
    symbol->size = KERNEL_PAGE_SIZE + (-symbol->start & (KERNEL_PAGE_SIZE - 1));
}

bool kallsyms_has_addresses(const char *path)
{
    char text[4 * KIB] = "";
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        return false;
    // Per-CPU variables may come first, and the first of them is at 0.
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address;
        if (*parse_address(line, &address) == ' ' && address)
            return true;
    }
    return false;
}

static bool has_moved(const struct symbols *symbols, const struct anchor *anchor)
{
    const struct symbol *symbol = anchor->name ? symbols_named(symbols, anchor->name) : NULL;
    return symbol && symbol->start != anchor->address;
}

void kallsyms_load(const char *path, const struct anchor *anchor, struct symbols *out)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0)
        return;
    out->text = read_listing(fd);

    bool was_in_module = false;
    for (char *rest = out->text; rest;) {
        char *line = rest;
        rest = strchr(line, '\n');
        if (rest)
            *rest++ = '\0';
        struct symbol symbol = {
            .size = UINT64_MAX, .order = (uint32_t)out->all.count, .is_size_inferred = true};
        bool is_in_module;
        if (!parse_line(line, &symbol, &is_in_module))
            continue;
        if (is_in_module && !was_in_module && out->all.count) {
            end_within_a_page(vector_last(&out->all));
            if (has_moved(out, anchor))
                break;
        }
        was_in_module = is_in_module;
        vector_push(&out->all, symbol);
    }
    symbols_finish(out);

    // Code that is not listed, such as a module loaded since, must not take a distant name.
    vector_each (symbol, &out->all)
        if (symbol->size > 16 * MIB)
            end_within_a_page(symbol);
}
