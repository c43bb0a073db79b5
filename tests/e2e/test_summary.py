"""The summary agrees with the faults behind it, and reads well on real programs."""

import re
from collections import Counter

import pytest

from harness import cost

REAL_PROGRAMS = {
    "g++": ["g++", "-c", "hello.cc"],
    "python": ["python3", "-c", "import asyncio, decimal; [bytes(999) for _ in range(9999)]"],
}


def test_the_books_balance(mixed):
    summary, faults = mixed.summary, mixed.faults
    assert (summary["complete"], summary["lost"]) == (True, 0)
    assert summary["samples"] == summary["faults"]["count"] == len(faults)
    assert sum(summary["stacks"].values()) == len(faults)
    assert summary["events"] == [
        {"name": "page-faults", "samples": len(faults), "period": len(faults)}]

    counts, times = Counter(), Counter()
    for fault in faults:
        counts[fault.kind] += 1
        times[fault.kind] += cost(fault)
    kinds = summary["faults"]["kinds"]
    assert Counter({kind: row["count"] for kind, row in kinds.items()}) == counts
    assert Counter({kind: row["time_ns"] for kind, row in kinds.items()}) == times
    assert summary["faults"]["time_ns"] == times.total()


def test_the_screen_gives_totals_then_evidence_then_a_next_step(mixed):
    screen = mixed.text("summary")
    assert re.search(rf"wall .* in {len(mixed.faults):,} page faults .* 0 lost", screen)
    parts = ["KIND", "MEMORY TOUCHED", "CODE THAT FAULTED", "SLOWEST", "Next: pfprof"]
    places = [screen.index(part) for part in parts]
    assert places == sorted(places)
    assert "planted.bin" in screen and "read_pages" in screen


def test_run_prints_the_same_tables(mixed):
    tables = re.compile(r"KIND.*SLOWEST", re.DOTALL)
    assert tables.search(mixed.screen)[0] == tables.search(mixed.text("summary"))[0]


def test_code_is_ranked_by_time_and_not_by_count(pfprof):
    screen = pfprof.run("held", 2, 300_000).screen
    assert "time_write" in screen.split("CODE THAT FAULTED")[1].splitlines()[1]


def test_the_suggested_command_works(pfprof, mixed):
    suggestion = re.search(r"Next: (pfprof .*)", mixed.screen)[1]
    # Without -i, trace reads no recording: it watches the whole machine.
    assert " trace " not in suggestion or " -i " in suggestion
    assert pfprof.execute("sh", "-c", suggestion).stdout


def test_the_default_input_is_named(pfprof, mixed):
    result = pfprof("summary")
    assert "pfprof.data" in result.stdout + result.stderr


def test_filters_apply(pfprof, mixed):
    summary = pfprof.json("summary", "--kind", "shmem")
    assert summary["faults"]["count"] == mixed.planted("shmem").count


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_a_real_program(as_each, name):
    as_each.write("hello.cc", "#include <string>\nint main() { return std::stoi(\"0\"); }\n")
    run = as_each.run(*REAL_PROGRAMS[name])
    faults, stacks = run.summary["faults"], run.summary["stacks"]
    assert faults["count"] > 1000
    assert faults["kinds"].get("other", {"count": 0})["count"] < 0.01 * faults["count"]
    # How many copies are dropped depends on the load. How many of the rest unwind does not.
    assert stacks["complete"] > 0.9 * (stacks["complete"] + stacks["truncated"])

    lines = run.screen.splitlines()
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 100
