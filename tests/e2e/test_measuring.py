"""From a view of a program to a measured span, by keys alone, with `delta` as the witness."""

import json
import re
import shlex

from harness import PAGE
from terminal import terminal

CANVAS_PAGES = 256 * 1024 // PAGE
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
MANY_PASSES = r"passes (\d{3}|\d+,\d{3})[\d,]* +median ([\d.]+) (\w+)"


def after_call(pfprof, callee):
    """The offset of the instruction that render's call returns to."""
    items = pfprof.json("annotate", "-x", pfprof.bin / "thumbs", "render")["instructions"]
    (index,) = [i for i, item in enumerate(items) if item["target"] == callee]
    return items[index + 1]["location"].removeprefix("render")


def mark_the_drawing(pfprof, screen):
    """Marks a part of render that faults once on each page of the canvas."""
    start, end = after_call(pfprof, "new_canvas"), after_call(pfprof, "encode")
    screen.wait_for("render in thumbs")
    for place, key in (start, "s"), (end, "e"):
        screen.type(f"/{place} ")
        screen.press(key)
    screen.wait_for(re.escape(f"Span: from {start} to {end}"))


def open_render(screen):
    screen.wait_until(lambda: "render" in screen.selected(), "render to be the hottest")
    screen.press("a")


def shown_command(screen):
    lines = screen.wait_for(r"^pfprof delta (.*\\\n)*.*")[0]
    return shlex.split(lines.replace("\\\n", ""))


def read_pane(screen):
    """The median and the command, once there are enough passes and their faults are right."""
    screen.wait_for(rf"faults/pass {CANVAS_PAGES}\b")
    match = screen.wait_for(MANY_PASSES)
    return float(match[2]) * NANOSECONDS[match[3]], shown_command(screen)


def quit_views(screen):
    screen.press("C-c")
    screen.wait_for_shell()
    assert screen.is_restored()


def assert_delta_agrees(pfprof, median, command):
    pfprof.execute(*command[:2], "--json=delta.json", "--timeout", "500ms", *command[2:],
                   status=None)
    (span,) = json.loads((pfprof.folder / "delta.json").read_text())["spans"]
    assert span["count"] > 0
    assert span["counter_medians"]["page-faults"] == CANVAS_PAGES
    # top also samples each of those faults, which adds to their time.
    assert span["median_ns"] / 4 < median < span["median_ns"] * 4


def test_from_top_to_a_span(as_each):
    with terminal(as_each) as screen:
        screen.run("pfprof", "top", "--", "thumbs")
        open_render(screen)
        mark_the_drawing(as_each, screen)
        screen.press("m")
        median, command = read_pane(screen)
        assert "top's sampling" in screen.text()
        quit_views(screen)
    assert command[-2:] == ["--", "thumbs"]
    assert_delta_agrees(as_each, median, command)


def test_from_a_recording_of_a_living_process(as_each):
    with as_each.start("thumbs") as target, terminal(as_each) as screen:
        as_each("record", "-p", target.pid, "--timeout", "200ms")
        screen.run("pfprof", "annotate")
        mark_the_drawing(as_each, screen)
        screen.press("m")
        median, command = read_pane(screen)
        assert "top's sampling" not in screen.text()
        quit_views(screen)
        assert command[-2:] == ["-p", str(target.pid)]
        assert_delta_agrees(as_each, median, command)
        assert target.poll() is None


def test_from_a_recording_that_is_run_again(as_each):
    as_each.run("thumbs", 500)
    with terminal(as_each) as screen:
        screen.run("pfprof", "report")
        screen.wait_for("render")
        screen.type("/render")
        open_render(screen)
        mark_the_drawing(as_each, screen)
        screen.press("m")
        screen.wait_for(r"again.*thumbs 500")
        screen.press("y")
        screen.wait_for(r"(?s)ended, by.*passes 500 ")
        median, command = read_pane(screen)
        quit_views(screen)
    assert_delta_agrees(as_each, median, command)


def test_a_whole_function_is_measured_stopped_and_resumed(pfprof):
    with terminal(pfprof, 200, 60) as screen:
        screen.run("pfprof", "top", "--", "thumbs")
        open_render(screen)
        first = screen.wait_for(r"in this function, .*samples")[0]
        screen.wait_until(lambda: first not in screen.text(), "the heat to move")
        screen.press("s", "m")
        screen.wait_for("Mark the end")
        screen.press("c", "m")
        assert "--function render" in " ".join(read_pane(screen)[1])
        screen.press("x")
        screen.wait_for("paused, by")
        screen.press("m")
        screen.wait_for("live, by")
        screen.press("p")
        screen.wait_until(lambda: "render" in screen.selected() and "Span:" not in screen.text())
        quit_views(screen)


def test_a_span_ends_in_a_callee(pfprof):
    with terminal(pfprof) as screen:
        screen.run("pfprof", "top", "--", "thumbs")
        open_render(screen)
        screen.wait_for("render in thumbs")
        screen.press("Home", "s")
        screen.type(f"/{after_call(pfprof, 'encode')} ")
        screen.press("o")
        screen.wait_until(lambda: "thumbs.c" not in screen.text())
        screen.press("Up", "Enter")
        screen.wait_for("encode in thumbs")
        screen.press("e", "m")
        assert "--from render+0x0 --to encode+0x0" in " ".join(read_pane(screen)[1])
        screen.press("Escape")
        screen.wait_for(r"(?s)render in thumbs.*Span: .*live, by")
        quit_views(screen)


def test_a_listing_alone_has_nothing_to_measure(pfprof):
    with terminal(pfprof) as screen:
        screen.run("pfprof", "annotate", "-x", pfprof.bin / "thumbs", "render")
        screen.wait_for("render in thumbs")
        screen.press("m")
        screen.wait_for("Nothing to measure")
        screen.press("p", "x")
        quit_views(screen)
