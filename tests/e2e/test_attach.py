"""Attaching to a running process, and the ways in which a run ends."""

import contextlib
import os
import signal

import pytest

from harness import Recording, parse_lines, wait_until
from sandbox import TIMEOUT


@contextlib.contextmanager
def waiting(pfprof):
    """The program of that name, once it has a second thread, whose id is `.thread`."""
    with pfprof.start("waiting") as target:
        (ready,) = parse_lines(target.stdout.readline())
        target.thread = ready.tid
        yield target


def record_to_the_end(pfprof, target, *flags):
    with pfprof.start("pfprof", "run", *flags) as recorder:
        wait_until(lambda: recorder.poll() is not None or pfprof.has_recorded_faults())
        output, _ = target.communicate(timeout=TIMEOUT)
        screen, errors = recorder.communicate(timeout=TIMEOUT)
    assert recorder.returncode == 0, errors
    return Recording(pfprof, output=output, screen=screen)


def test_a_process_with_its_old_and_new_threads_and_mappings(as_each):
    with waiting(as_each) as target:
        run = record_to_the_end(as_each, target, "-p", target.pid)

    first = run.exact_faults("old-mapping")[0]
    assert (first.kind, first.comm) == ("file-cached", "waiting")
    assert first.file == str(as_each.folder / "planted.bin")
    assert first.offset == run.planted("old-mapping").offset
    assert run.stack_of("old-mapping")[:2] == ["read_pages", "main"]
    assert run.stack_of("old-thread")[:3] == ["write_pages", "work", "old_thread"]
    assert {fault.comm for fault in run.exact_faults("old-thread")} == {"old-thread"}
    assert run.stack_of("new-thread")[:2] == ["write_pages", "work"]
    assert run.stack_of("new-child")[:3] == ["write_pages", "work", "main"]
    assert run.summary["complete"]
    assert "page faults" in run.screen


def test_one_thread_alone(as_each):
    with waiting(as_each) as target:
        run = record_to_the_end(as_each, target, "-t", target.thread)
    assert run.stack_of("old-thread")[:3] == ["write_pages", "work", "old_thread"]
    assert {fault.tid for fault in run.faults} == {target.thread}


@pytest.mark.parametrize("length", [["--timeout", "500ms"], ["--", "sleep", "0.5"]],
                         ids=["timeout", "command"])
def test_a_run_of_a_set_length_leaves_the_target_running(pfprof, length):
    with waiting(pfprof) as target:
        pfprof("run", "-p", target.pid, *length)
        target.communicate(timeout=TIMEOUT)
    assert target.returncode == 0
    run = Recording(pfprof)
    assert run.summary["complete"]
    assert {fault.pid for fault in run.faults} == {target.pid}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_a_signal_ends_an_attached_run_cleanly(pfprof, ending):
    with waiting(pfprof) as target, pfprof.start("pfprof", "run", "-p", target.pid) as recorder:
        wait_until(pfprof.has_recorded_faults)
        recorder.send_signal(ending)
        screen, _ = recorder.communicate(timeout=TIMEOUT)
        target.communicate(timeout=TIMEOUT)
    assert (recorder.returncode, target.returncode) == (0, 0)
    assert "page faults" in screen
    assert Recording(pfprof).summary["complete"]


@pytest.mark.parametrize("send, ending", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
                         ids=["ctrl-c", "SIGTERM"])
def test_a_signal_ends_a_command_with_a_whole_recording(pfprof, send, ending):
    with pfprof.start("pfprof", "run", "--", "sleep", "600") as recorder:
        wait_until(pfprof.has_recorded_faults)
        send(recorder.pid, ending)
        _, screen = recorder.communicate(timeout=TIMEOUT)
    assert recorder.returncode == 128 + ending
    assert "page faults" in screen
    assert Recording(pfprof).summary["complete"]


def test_a_timeout_ends_a_command(pfprof):
    result = pfprof("run", "--timeout", "300ms", "--", "sleep", "600", status=None)
    assert result.returncode in (0, 128 + signal.SIGTERM)
    assert Recording(pfprof).summary["complete"]


def test_the_filter_for_slow_faults_reaches_new_threads_and_children(as_each):
    with waiting(as_each) as target:
        run = record_to_the_end(as_each, target, "-p", target.pid, "--slower-than", "1ns")
    for name in ("old-thread", "new-thread", "new-child"):
        assert all(fault.duration_ns > 0 for fault in run.exact_faults(name))
        assert run.stack_of(name)[:2] == ["write_pages", "work"]
