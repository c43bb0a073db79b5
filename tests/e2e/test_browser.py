"""`report` on a terminal. Its figures are held against `report --json`."""

import json
import re
import shlex
import shutil
from contextlib import contextmanager

import pytest

from terminal import terminal


@contextmanager
def browser(pfprof, *flags, columns=200, rows=60, env=None):
    with terminal(pfprof, columns, rows, env={"LC_ALL": "C.UTF-8"} | (env or {})) as screen:
        screen.run("pfprof", "report", *flags)
        screen.wait_for(r"\? keys")
        yield screen


def select(screen, name):
    screen.press("Home", "/")
    screen.type(f"{name} ")
    screen.wait_until(lambda: name in screen.selected().split(), name)


def percent(value):
    """A pattern. JSON has already rounded it to four places, which can tip it either way."""
    return f" *({value - 0.00006:.2f}|{value + 0.00006:.2f})%"


def wait_for_rows(screen, report, key="symbol", has_children=False):
    """Waits until the screen has the first rows of a JSON report, in order, with their figures."""
    def pattern(row):
        children = percent(row["children_percent"]) if has_children else ""
        samples = f"{row['samples']:,}" if row["samples"] else ""
        name = re.escape(str(row[key]))
        return rf"^{children}{percent(row['self_percent'])} .* {samples} . {name}.*\n"

    assert report["rows"]
    screen.wait_for("".join(map(pattern, report["rows"][:8])))


def shown_command(pfprof, screen):
    """The JSON from the command at the foot of the screen."""
    words = shlex.split(screen.wait_for(r"^pfprof report .*--stdio.*$")[0])
    return json.loads(pfprof(*words[1:], "--json").stdout)


def test_rankings_and_groupings_are_those_of_the_report(pfprof, mixed):
    with browser(pfprof) as screen:
        screen.wait_for(f"page-faults: {len(mixed.faults):,} samples")
        wait_for_rows(screen, mixed.report(), has_children=True)
        screen.press("c")
        wait_for_rows(screen, mixed.report("--no-children"))
        for key in ["dso", "file", "kind", "tid"]:
            screen.press("g")
            wait_for_rows(screen, mixed.report("--no-children", "--sort", key), key)
        screen.press("q")
        assert screen.status() == 0 and screen.is_restored()


def test_trees_run_both_ways(pfprof):
    run = pfprof.run("stacks", "plain")
    count = sum(fault.stack[:2] == ["write_pages", "inner"] for fault in run.faults)
    share = f"{100 * count / len(run.faults):.2f}%"
    with browser(pfprof, "--weight", "count", "--no-inline") as screen:
        select(screen, "outer")
        screen.press("e")
        screen.wait_for(rf"▾ outer .*\n.*▾ inner\n.* {share} +{count} +. write_pages")
        screen.press("r")
        screen.wait_for(r"and callers(.*\n)+.*▾ outer .*\n(.*\n)*.*▾ main\n")
        screen.press("Down", "Left", "Left", "Left")
        screen.wait_until(lambda: "▸ outer" in screen.selected())
        screen.press("Home", "E")
        screen.wait_until(lambda: screen.text().count("▾") > 10)
        screen.press("C")
        screen.wait_until(lambda: "▾" not in screen.text())


def test_a_slice_has_its_total_and_its_command(pfprof, mixed):
    under = sum("plant_mixed" in fault.stack for fault in mixed.faults)
    with browser(pfprof) as screen:
        select(screen, "plant_mixed")
        screen.press("s")
        screen.wait_for(f"under plant_mixed.*\n.*: {under:,} of {len(mixed.faults):,} samples")
        report = shown_command(pfprof, screen)
        assert report == mixed.report("--parent", "^plant_mixed$")
        wait_for_rows(screen, report)
        screen.press("Escape")
        screen.wait_for("^Children")
        assert "plant_mixed" in screen.selected()


def test_zooms_add_up(pfprof):
    run = pfprof.run("sh", "-c", "kinds mixed; stacks plain")
    with browser(pfprof, "--no-children") as screen:
        select(screen, "read_pages")
        screen.press("t")
        screen.wait_for("> thread kinds")
        wait_for_rows(screen, run.report("--no-children", "--comms", "kinds"))
        select(screen, "read_pages")
        screen.press("d")
        screen.wait_for("--comms kinds --dsos kinds")
        wait_for_rows(screen, shown_command(pfprof, screen))
        screen.press("Escape")
        screen.wait_for("> thread kinds *$")
        screen.press("q", "g", "g", "g")
        select(screen, "shmem")
        screen.press("z")
        screen.wait_for("--kind shmem")
        wait_for_rows(screen, shown_command(pfprof, screen))


def test_annotating_shows_the_heat_of_the_function(pfprof, mixed):
    count = sum(fault.stack[0] == "write_pages" for fault in mixed.faults)
    with browser(pfprof) as screen:
        select(screen, "write_pages")
        screen.press("a")
        screen.wait_for(rf"write_pages in kinds.*\n.* {count:,} samples")


def test_the_probe_manager_opens_and_closes(pfprof, mixed):
    with browser(pfprof) as screen:
        screen.press("p")
        screen.wait_for(r"No spans yet")
        screen.press("q", "q")
        assert screen.status() == 0


def test_it_switches_between_the_events_of_a_perf_recording(as_root):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    as_root.execute("perf", "record", "-N", "-e", "page-faults/period=7/u,minor-faults/period=11/u",
                    "-o", "perf.data", "--", "storm", 1, 5000, 0)
    with browser(as_root) as screen:
        for event in ["page-faults", "minor-faults"]:
            lines = as_root.execute("perf", "script", "-i", "perf.data", "-F", "event").stdout
            screen.wait_for(f"^ {event}.*: {lines.count(event):,} samples")
            screen.press("Tab")
        screen.wait_for("^ page-faults")
        screen.press("Enter")
        screen.wait_for("no call chains")


def test_a_small_plain_terminal(pfprof, mixed):
    plain = {"LC_ALL": "C", "NO_COLOR": "1"}
    with browser(pfprof, "--tui", columns=80, rows=24, env=plain) as screen:
        select(screen, "plant_mixed")
        screen.press("e")
        assert screen.wait_for(r"plant_mixed +kinds +kinds\n.* plant_").string.isascii()
        screen.resize(20, 6)
        screen.press("s", "E", "End", "q", "q")
        screen.wait_until(screen.is_restored)


def test_every_key_is_safe_with_no_rows(pfprof, mixed):
    with browser(pfprof, "--parent", "plant_mixd") as screen:
        screen.wait_for("did you mean 'plant_mixed'")
        screen.press("Enter", "Right", "Left", "Tab", *"aeECrcsztdg", "q")
        assert screen.status() == 0


@pytest.mark.parametrize("command", [
    "pfprof report --stdio", "pfprof report --json", "pfprof report -t ,", "pfprof report -g flat",
    "pfprof report -F overhead,symbol", "NO_COLOR=1 pfprof report", "pfprof report | cat",
])
def test_text_is_printed_when_it_is_asked_for(pfprof, mixed, command):
    with terminal(pfprof, 200, 2000) as screen:
        screen.type(f"{command}; echo ended=$?")
        screen.wait_for("ended=0")
        assert "write_pages" in screen.text("-J", "-S", "-")
