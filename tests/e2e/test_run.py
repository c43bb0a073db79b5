"""Exit statuses, streams, and the file that a run leaves."""

import json
import signal
import stat

import pytest

from harness import Recording


@pytest.mark.parametrize("script, status", [
    ("true", 0),
    ("exit 7", 7),
    ("kill -TERM $$", 128 + signal.SIGTERM),
    ("kill -KILL $$", 128 + signal.SIGKILL),
])
def test_the_exit_status_is_the_commands(pfprof, script, status):
    assert pfprof.run("sh", "-c", script, status=status).summary["complete"]


def test_the_command_keeps_its_streams(pfprof):
    result = pfprof("run", "--", "sh", "-c", "cat; echo complaint >&2", input="passed through\n")
    assert result.stdout == "passed through\n"
    assert result.stderr.startswith("complaint\n")
    assert "page faults" in result.stderr
    assert "\x1b" not in result.stderr


@pytest.mark.parametrize("command", [
    ["ls", "/proc/self/fd"],
    ["grep", "-E", "^(SigBlk|SigIgn|Cpus_allowed|Umask):", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
], ids=["descriptors", "signals", "limits"])
def test_the_command_inherits_nothing_of_pfprofs(pfprof, command):
    assert pfprof.run(*command).output == pfprof.execute(*command).stdout


def test_options_end_at_the_command(pfprof):
    assert pfprof("run", "echo", "-o", "--help").stdout == "-o --help\n"


def test_the_recording_is_private(as_each):
    as_each.run("true")
    assert stat.S_IMODE((as_each.folder / "pfprof.data").stat().st_mode) == 0o600


def test_an_existing_file_is_kept(pfprof):
    pfprof("run", "-o", "out", "--", "kinds", "anon")
    first = (pfprof.folder / "out").read_bytes()
    pfprof("run", "-o", "out", "--", "true")
    assert (pfprof.folder / "out.old").read_bytes() == first
    assert {fault.comm for fault in Recording(pfprof, "out").faults} == {"true"}
    assert not (pfprof.folder / "pfprof.data").exists()


def test_the_recording_needs_no_binary(pfprof):
    pfprof.execute("cp", pfprof.bin / "kinds", "fleeting")
    run = pfprof.run("./fleeting", "anon")
    (pfprof.folder / "fleeting").unlink()
    assert run.stack_of("anon")[:3] == ["write_pages", "plant_anon", "main"]


def test_a_recording_can_come_through_a_pipe(pfprof, mixed):
    result = pfprof.execute("sh", "-c", "cat pfprof.data | pfprof summary --json -i -")
    assert json.loads(result.stdout) == mixed.summary


def test_run_writes_the_summary_as_json(pfprof):
    run = pfprof.run("kinds", "anon", flags=["--json=summary.json"])
    assert json.loads((pfprof.folder / "summary.json").read_text()) == run.summary
