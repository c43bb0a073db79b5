"""pfprof_mark(), from the program that calls it to --after and --before."""

import json
import shutil

import pytest

from harness import Recording, has_control_characters, only_line, parse_lines

NAMES = ["warm", "done", "odd\n\x1b (deleted)"]


def counts(run, faults):
    """How many of the faults are in each of the three planted regions."""
    run.faults = faults
    return [len(run.faults_in(run.planted(name))) for name in ("early", "middle", "late")]


def test_marks_cut_a_recording_exactly(as_each):
    run = as_each.run("regions", "marks")
    marks = run.summary["marks"]
    assert [(mark["name"], mark["count"]) for mark in marks] == list(zip(NAMES, [2, 1, 1]))
    assert marks[0]["tid"] == run.planted("early").tid
    assert counts(run, run.trace("--after", "warm")) == [0, 20, 30]
    assert counts(run, run.trace("--before", "warm")) == [10, 0, 0]

    window = ("--after", "warm", "--before", "done")
    between = run.trace(*window)
    assert counts(run, between) == [0, 20, 0]
    assert marks[0]["time_ns"] <= between[0].time_ns <= between[-1].time_ns < marks[1]["time_ns"]
    assert run.report(*window)["samples"] == len(between)
    assert json.loads(run.text("summary", "--json", *window))["samples"] == len(between)
    assert len(run.text("script", "-G", *window).splitlines()) == len(between)


def test_a_mark_that_never_came_is_an_error(pfprof):
    pfprof.run("regions", "marks")
    for command in ("summary", "report", "trace", "script"):
        for flag in ("--after", "--before"):
            error = pfprof(command, "-i", "pfprof.data", flag, "hot", status=1).stderr
            assert "no such mark: 'hot'; the program made 'warm', 'done', 'odd" in only_line(error)
            assert not has_control_characters(error)


def test_a_live_trace_waits_for_its_mark(pfprof):
    result = pfprof("trace", "--json=faults.json", "--after", "done", "--", "regions", "marks")
    faults = parse_lines((pfprof.folder / "faults.json").read_text())
    assert counts(Recording(pfprof, output=result.stdout), faults) == [0, 0, 30]
    result = pfprof("trace", "--after", "hot", "--", "regions", "marks", status=125)
    assert "no such mark: 'hot'" in result.stderr


def test_the_environment_can_say_no(pfprof):
    assert pfprof.run("regions", "marks", env={"PFPROF_MARKS": "0"}).summary["marks"] == []
    assert "made none" in pfprof("summary", "--after", "warm", status=1).stderr


def test_record_sees_marks_without_data_mappings(pfprof):
    pfprof("record", "-e", "cpu-clock", "--", "regions", "marks")
    assert [mark["name"] for mark in Recording(pfprof).summary["marks"]] == NAMES


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("environment, names", [({"PFPROF_MARKS": "1"}, NAMES), ({}, [])])
def test_perf_records_marks_when_they_are_asked_for(pfprof, environment, names):
    pfprof.execute("perf", "record", "-N", "-e", "page-faults:u", "-c1", "-o", "perf.data",
                   "regions", "marks", env=environment)
    assert [mark["name"] for mark in Recording(pfprof, "perf.data").summary["marks"]] == names
