#include "views/tui/help_view.h"

#include "base/memory.h"

struct help_view {
    struct view view;
    VECTOR(const struct binding *) rows;
};

struct key_name help_view_key_name(int key)
{
    static const struct {
        int key;
        struct key_name name;
    } names[] = {
        {PRESS_UP, {"Up"}},
        {PRESS_DOWN, {"Down"}},
        {PRESS_LEFT, {"Left"}},
        {PRESS_RIGHT, {"Right"}},
        {PRESS_HOME, {"Home"}},
        {PRESS_END, {"End"}},
        {PRESS_PAGE_UP, {"Page Up"}},
        {PRESS_PAGE_DOWN, {"Page Down"}},
        {PRESS_TAB, {"Tab"}},
        {PRESS_BACK_TAB, {"Shift-Tab"}},
        {PRESS_ENTER, {"Enter"}},
        {PRESS_ESCAPE, {"Esc"}},
        {' ', {"Space"}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (names[i].key == key)
            return names[i].name;
    }
    return (struct key_name){{(char)key}};
}

static struct help_view *help_of(struct view *view)
{
    return CONTAINER_OF(view, struct help_view, view);
}

static size_t count_rows(struct view *view)
{
    return help_of(view)->rows.count;
}

static const char *row_text(struct view *view, size_t row)
{
    return help_of(view)->rows.items[row]->help;
}

static void draw_row(struct view *view, size_t row, struct pen *pen)
{
    pen_print(pen, STYLE_STRONG, " %-11s",
              help_view_key_name(help_of(view)->rows.items[row]->key).text);
    pen_print(pen, STYLE_PLAIN, "%s", row_text(view, row));
}

static void free_view(struct view *view)
{
    vector_deinit(&help_of(view)->rows);
    free(help_of(view));
}

static void add(struct help_view *help, const struct binding *bindings)
{
    for (; bindings->key; bindings++) {
        bool is_taken = false;
        vector_each (row, &help->rows)
            is_taken |= (*row)->key == bindings->key;
        if (bindings->help && !is_taken)
            vector_push(&help->rows, bindings);
    }
}

struct view *help_view_new(const struct binding *own, const struct binding *common)
{
    static const struct binding none[] = {{0}};
    static const struct view_class class = {none, count_rows, draw_row, free_view,
                                            .row_text = row_text};
    struct help_view *help = NEW(struct help_view);
    help->view = (struct view){&class, memory_string(" Keys (Esc goes back)")};
    add(help, own);
    add(help, common);
    return &help->view;
}
