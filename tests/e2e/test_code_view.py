"""The code view in tmux: what `annotate` shows on a terminal."""

import re

import pytest

from terminal import terminal

HEAT = re.compile(r"^ *(\d+\.\d\d) ")


def listing(pfprof, function):
    return pfprof.json("annotate", "-x", pfprof.bin / "thumbs", function)["instructions"]


def offset(item):
    return "+" + item["location"].split("+")[-1]


def wait_for_cursor(screen, pattern):
    screen.wait_until(lambda: re.search(pattern, screen.selected()), f"the cursor on {pattern!r}")


def wait_for_place(screen, place):
    wait_for_cursor(screen, rf"^[^+]*{re.escape(place)} ")


@pytest.fixture
def recorded(pfprof):
    pfprof.run("thumbs", 20)
    return pfprof


@pytest.mark.parametrize("columns, rows, env", [
    (80, 24, {}), (200, 60, {}), (80, 24, {"LANG": "C", "NO_COLOR": "1"})])
def test_it_opens_on_the_hottest_instruction(recorded, columns, rows, env):
    (event,) = recorded.json("annotate")["events"]
    hottest = max(event["rows"], key=lambda row: row["samples"])
    with terminal(recorded, columns, rows, env) as screen:
        screen.run("pfprof", "annotate", "--tui")
        screen.wait_for("render in thumbs")
        wait_for_place(screen, offset(hottest))
        assert float(HEAT.match(screen.selected())[1]) > 50
        assert ("Samples" in screen.text()) == (columns == 200)
        screen.wait_for(r"(?s),[->]+ .*`[->]+ " if env else r"(?s)┌[─→]+ .*└[─→]+ ")
        assert screen.text().isascii() == bool(env)
        assert not env or not re.search(r"\x1b\[(\d+;)*3[0-8]", screen.text("-e"))
        screen.press("q")
        assert screen.status() == 0 and screen.is_restored()


def test_stdio_prints_on_a_terminal(recorded):
    with terminal(recorded, 120, 80) as screen:
        screen.run("pfprof", "annotate", "--stdio")
        screen.wait_for(r"render\+0x0 ")
        assert screen.status() == 0


def test_the_source_can_be_searched_and_hidden(as_root):
    """Root, because the checkout may be closed to others."""
    with terminal(as_root) as screen:
        screen.run("pfprof", "annotate", "-x", as_root.bin / "thumbs", "render")
        screen.wait_for("render in thumbs")
        screen.type("/= shade")
        wait_for_cursor(screen, r"canvas\[i\] = shade \+ i; +thumbs.c:\d+")
        screen.press("Down")
        wait_for_cursor(screen, r"\+0x")
        instruction = screen.selected()
        screen.press("o")
        screen.wait_until(lambda: "thumbs.c" not in screen.text())
        assert screen.selected() == instruction
        screen.press("o")
        screen.wait_for(r"= shade \+ i")


def test_tab_goes_through_the_instructions_by_heat(pfprof):
    pfprof("record", "-e", "cpu-clock:u", "-F", 5000, "--", "thumbs", 1000)
    (event,) = pfprof.json("annotate", "render")["events"]
    rows = sorted(event["rows"], key=lambda row: (-row["samples"], int(offset(row), 16)))
    places = [offset(row) for row in rows]
    assert len(places) > 1
    with terminal(pfprof) as screen:
        screen.run("pfprof", "annotate", "render")
        for place in places:
            wait_for_place(screen, place)
            screen.press("Tab")
        wait_for_place(screen, places[0])
        screen.press("BTab")
        wait_for_place(screen, places[-1])
        screen.press("H")
        wait_for_place(screen, places[0])


def test_enter_follows_and_marks_go_along(pfprof):
    instructions = listing(pfprof, "render")
    (call,) = [item for item in instructions if item["target"] == "encode"]
    jump = next(item for item in instructions if (item["target"] or "").startswith("render+"))
    landing = jump["target"].removeprefix("render")
    with terminal(pfprof) as screen:
        screen.run("pfprof", "annotate", "-x", pfprof.bin / "thumbs", "render")
        screen.wait_for("render in thumbs")
        screen.press("Enter")
        screen.wait_for("Only a direct call or jump")
        screen.type(f"/{offset(jump)} {jump['text'].split()[0]}")
        screen.press("Enter")
        wait_for_place(screen, landing)
        screen.press("s", "Escape")
        wait_for_place(screen, offset(jump))
        screen.wait_for(rf"start +{re.escape(landing)} ")

        screen.type(f"/{offset(call)} ")
        screen.press("Enter")
        screen.wait_for("encode in thumbs")
        screen.press("e")
        screen.wait_for(rf"from render{re.escape(landing)} to \+0x0$")
        screen.press("Escape")
        screen.wait_for(rf"from {re.escape(landing)} to encode\+0x0$")
        wait_for_place(screen, offset(call))
        screen.press("c")
        screen.wait_for("the whole function")
