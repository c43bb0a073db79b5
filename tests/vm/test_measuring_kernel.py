"""From `top` to a span between two instructions of the kernel, in tmux."""

import json
import re
import shlex

from terminal import Terminal

FUNCTION = "__handle_mm_fault"  # no other function has this in its name


def offset(item):
    return item["location"].removeprefix(f"kernel:{FUNCTION}")


def test_from_top_to_a_span_in_the_kernel(new_guest):
    items = new_guest.json("annotate", f"kernel:{FUNCTION}")["instructions"]
    (call,) = [i for i, item in enumerate(items) if item["target"] == "do_anonymous_page"]
    start, end = offset(items[call]), offset(items[call + 1])

    screen = Terminal(new_guest, f"{new_guest.folder}/tmux")
    screen.tmux("new-session", "-d", "-x", 100, "-y", 40,
                "LANG=C.utf8 TERM=screen taskset 1 pfprof top -e cpu-clock -F 500 -- thumbs")
    try:
        screen.wait_for("render", seconds=120)
        new_guest.sh("renice -n 10 $(pidof thumbs)")
        screen.wait_until(lambda: screen.type(f"/{FUNCTION}") or FUNCTION in screen.selected(),
                          FUNCTION, seconds=120)
        screen.press("a")
        screen.wait_for(rf"^ {FUNCTION} in ", seconds=120)
        for place, key in (start, "s"), (end, "e"):
            screen.type(f"/{place} {items[call + (key == 'e')]['text'].split()[0]}")
            screen.press(key)
        screen.wait_for(re.escape(f"Span: from {start} to {end}"))
        screen.press("m")
        screen.wait_for(r"(?s)live, by kprobe.*passes [\d,]{3,} +median", seconds=120)
        command = shlex.split(screen.wait_for(r"^pfprof delta (.*\\\n)*.*")[0].replace("\\\n", ""))
        screen.press("C-c")
        screen.wait_until(lambda: new_guest.sh("pidof pfprof", status=None).returncode, seconds=60)
    finally:
        new_guest.execute("tmux", "-S", screen.socket, "kill-server", status=None)

    new_guest.execute(*command[:2], "--json=delta.json", *command[2:], 10)
    (span,) = json.loads(new_guest.sh("cat delta.json").stdout)["spans"]
    assert (span["from"], span["to"]) == (items[call]["location"], items[call + 1]["location"])
    assert span["count"] >= 10 * 64
