// The terminal, as lines of styled text and a source of keys. Only this module knows of curses.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_TITLE,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_SOURCE,
    STYLE_MARK,
    STYLE_WARNING,
    STYLE_COUNT,
};

// Besides these, a key is its character.
enum key {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_HOME,
    PRESS_END,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_BACK_TAB,
    PRESS_BACKSPACE,
    PRESS_RESIZE,
    PRESS_INTERRUPT, // Ctrl-C, SIGTERM, or the terminal has gone
};

// Each is one column wide, and has a stand-in for terminals without UTF-8.
enum glyph {
    GLYPH_VERTICAL,
    GLYPH_HORIZONTAL,
    GLYPH_TOP_CORNER,
    GLYPH_BOTTOM_CORNER,
    GLYPH_ARROW,
    GLYPH_CLOSED,
    GLYPH_OPEN,
    GLYPH_BLOCK,
    GLYPH_COUNT,
};

struct screen;

// Whether standard output is a terminal that can show it.
bool screen_is_possible(void);

// Blocks the terminal's signals, and returns the mask as it was. Call it before starting threads
// that will run beside a screen.
sigset_t screen_hold_signals(void);

// SIGINT, SIGTERM and SIGHUP are left to whoever has blocked them already, as a capture has.
// Keys come from the terminal, even where standard input is a pipe.
MUST_USE struct error *screen_open(struct screen **out);

// Puts the terminal back as it was.
void screen_free(struct screen *screen);
DEFINE_AUTO(screen)

size_t screen_width(const struct screen *screen);
size_t screen_height(const struct screen *screen);

// Waits at most this long. Ctrl-Z is dealt with here, and comes back as PRESS_RESIZE.
int screen_key(struct screen *screen, int milliseconds);

// A frame is drawn between these two, line by line.
void screen_begin(struct screen *screen);
void screen_show(struct screen *screen);

// Where the next text of one line goes. What does not fit is cut off.
struct pen {
    struct screen *screen;
    size_t row;
    size_t column;
    bool is_selected;
};

struct pen screen_line(struct screen *screen, size_t row, bool is_selected);

// Starts the line below.
void pen_next_line(struct pen *pen);
size_t pen_room(const struct pen *pen);

// Both escape what they write. The second pads or cuts `text` to exactly `width` columns.
void pen_print(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_cell(struct pen *pen, enum style style, size_t width, const char *text);

void pen_glyph(struct pen *pen, enum style style, enum glyph glyph, size_t count);

// One column for each value, as high as its share of the largest.
void pen_sparkline(struct pen *pen, enum style style, const uint64_t *values, size_t count);

// The style of a share of the whole.
enum style style_of_percent(double percent);
