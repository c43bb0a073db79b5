"""Bad input gets one line that names the cause, and the documented exit status."""

import json

import pytest

from harness import has_control_characters, only_line, parse_lines

READERS = ["summary", "trace", "report"]


def complaint(pfprof, *arguments, status):
    result = pfprof(*arguments, status=status)
    assert result.stdout == ""
    return only_line(result.stderr)


def test_a_missing_command(pfprof):
    assert "no-such-command" in complaint(pfprof, "run", "--", "no-such-command", status=127)


def test_a_command_that_cannot_be_run(pfprof):
    pfprof.write("prose", "not a program\n")
    line = complaint(pfprof, "run", "--", "./prose", status=126)
    assert "prose" in line and "Permission denied" in line


def test_a_command_that_never_starts_costs_no_recording(pfprof):
    pfprof.run("true")
    pfprof.run("true")
    before = {path.name: path.read_bytes() for path in pfprof.folder.iterdir()}
    pfprof("run", "--", "no-such-command", status=127)
    assert {path.name: path.read_bytes() for path in pfprof.folder.iterdir()} == before


def test_no_target(pfprof):
    assert "command" in complaint(pfprof, "run", status=125)


@pytest.mark.parametrize("path, cause", [
    ("missing/out", "No such file"),
    ("closed/out", "Permission denied"),
])
def test_an_unwritable_output_stops_the_command_from_running(as_user, path, cause):
    (as_user.folder / "closed").mkdir(mode=0o555)
    line = complaint(as_user, "run", "-o", path, "--", "echo", "ran", status=125)
    assert path in line and cause in line


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_a_pid_that_has_gone(pfprof, flag):
    pid = pfprof.execute("sh", "-c", "echo $$").stdout.strip()
    assert pid in complaint(pfprof, "run", flag, pid, status=125)


def test_a_process_of_another_user(as_user, as_root):
    with as_root.start("sleep", "600") as target:
        assert str(target.pid) in complaint(as_user, "run", "-p", target.pid, status=125)


@pytest.mark.parametrize("flag, value", [
    ("--call-graph", "psychic"),
    ("--timeout", "soon"),
    ("-p", "twelve"),
])
def test_a_bad_value_on_a_live_command(pfprof, flag, value):
    assert value in complaint(pfprof, "run", flag, value, "--", "true", status=125)


@pytest.mark.parametrize("flags", [
    ["--frobnicate"],
    ["--kind", "friendly"],
    ["--slower-than", "molasses"],
    ["--sort", "mood"],
], ids=" ".join)
def test_bad_usage_of_a_reader(pfprof, flags):
    assert flags[-1] in complaint(pfprof, "report", *flags, status=2)


def test_an_unknown_command(pfprof):
    assert "frobnicate" in complaint(pfprof, "frobnicate", status=2)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("path", ["prose", "empty", "missing", "/usr"])
def test_a_file_that_is_not_a_recording(pfprof, reader, path):
    pfprof.write("prose", "Dear diary, today I took a page fault.\n" * 10)
    pfprof.write("empty", "")
    assert path in complaint(pfprof, reader, "-i", path, status=1)


def test_a_recording_cut_short_is_not_called_complete(pfprof, mixed):
    whole = (pfprof.folder / "pfprof.data").read_bytes()
    (pfprof.folder / "pfprof.data").write_bytes(whole[:-1])
    result = pfprof("summary", "--json", "-i", "pfprof.data", status=None)
    if result.returncode == 0:
        assert json.loads(result.stdout)["complete"] is False
    else:
        assert result.returncode == 1 and "pfprof.data" in only_line(result.stderr)


HOSTILE = 'a\x1b[2J\n"\\%n\udcff'  # the last is a byte that is not UTF-8


@pytest.mark.parametrize("command, variable", [
    (["family", "rename"], "PLANTED_NAME"),
    (["kinds", "file-read"], "PLANTED_FILE"),
], ids=["thread", "file"])
def test_hostile_names_stay_text(pfprof, command, variable):
    run = pfprof.run(*command, env={variable: HOSTILE})
    trace = run.text("trace", "--call-graph", "none")
    report = run.text("report", "--sort", "comm,file")
    assert "%n" in trace and "%n" in report
    assert trace.count("\n") == len(run.faults)
    for text in (run.screen, trace, report, run.text("trace", "--json"),
                 run.text("report", "--json", "--sort", "comm,file")):
        assert not has_control_characters(text)

    faults = parse_lines(run.text("trace", "--json"))
    assert any(HOSTILE[:-1] in f"{fault.comm} {fault.file}" for fault in faults)


def test_the_next_command_names_the_recording_whatever_it_is_called(pfprof):
    name = HOSTILE + "\\"
    line = pfprof.run("kinds", "cow", flags=["-o", name]).screen.splitlines()[-1]
    assert pfprof.execute("bash", "-c", line.removeprefix("Next: ")).stdout


@pytest.mark.parametrize("json_path", ["pfprof.data", "./pfprof.data"])
def test_the_json_may_not_take_the_recordings_place(pfprof, json_path):
    pfprof.run("true")
    before = (pfprof.folder / "pfprof.data").read_bytes()
    assert "both" in complaint(pfprof, "run", f"--json={json_path}", "--", "true", status=125)
    assert (pfprof.folder / "pfprof.data").read_bytes() == before


@pytest.mark.parametrize("flags", [["-u", "root"], ["--no-inherit"], ["-a"]], ids=" ".join)
@pytest.mark.parametrize("reader", [["trace"], ["check", "--max-faults", "1"]], ids=" ".join)
def test_a_recording_takes_no_target(pfprof, reader, flags):
    assert flags[0] in complaint(pfprof, *reader, "-i", "pfprof.data", *flags, status=2)


def test_samples_of_faults_are_neither_timed_nor_hidden(pfprof):
    pfprof("record", "-e", "page-faults", "-c", "1", "--", "true")
    assert "pfprof report" in complaint(pfprof, "trace", "-i", "pfprof.data", status=0)
    summary = pfprof.json("summary", "--stdio")
    assert summary["samples"] and summary["faults"]["hidden"] is None


def test_a_pipe_is_read_only_on_request(pfprof):
    piped = "pfprof run -q -o - -- true | pfprof summary"
    assert "-i -" in pfprof.execute("sh", "-c", piped, status=1).stderr
    assert "page faults" in pfprof.execute("sh", "-c", piped + " -i -").stdout
