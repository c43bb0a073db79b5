"""Planted faults come back with exact counts, kinds, offsets, page sizes and stacks."""

import signal

import pytest

from harness import PAGE, addresses

# The leaf of each kind's stack, and a part of the name of the file that it touches.
KINDS = {
    "anon": ("write_pages", None),
    "huge": ("write_pages", None),
    "cow": ("write_pages", None),
    "file-cached": ("read_pages", "/planted.bin"),
    "file-read": ("read_pages", "/planted.bin"),
    "file-write": ("write_pages", "/planted.bin"),
    "shmem": ("write_pages", "memfd:planted"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_planted_faults(as_each, kind):
    leaf, file = KINDS[kind]
    run = as_each.run("kinds", kind)
    region = run.planted(kind)

    for fault, address in zip(run.exact_faults(region), addresses(region)):
        assert (fault.kind, fault.count, fault.comm) == (kind, 1, "kinds")
        assert fault.major == (kind == "file-read")
        assert fault.page_size == (region.stride if kind == "huge" else PAGE)
        assert fault.stack[:3] == [leaf, "plant_" + kind.replace("-", "_"), "main"]
        assert fault.duration_ns > 0
        assert fault.duration_ns >= fault.blocked_ns + fault.preempted_ns
        if file:
            assert file in fault.file
            assert fault.offset == region.offset + address - region.start
        else:
            assert (fault.file, fault.offset) == (None, None)
    assert region.witnessed >= region.count
    assert run.summary["faults"]["kinds"][kind]["count"] >= region.count


def test_failed_faults_are_kept_without_a_duration(as_each):
    run = as_each.run("kinds", "failed")
    for fault in run.exact_faults("failed"):
        assert fault.kind == "failed"
        assert fault.stack[0] == "write_forbidden"
        assert getattr(fault, "duration_ns", None) is None
    assert run.summary["faults"]["kinds"]["failed"]["count"] == run.planted("failed").count


def test_the_fault_that_kills_a_program_is_kept(as_each):
    run = as_each.run("kinds", "crash", status=128 + signal.SIGSEGV)
    (fault,) = run.exact_faults("crash")
    assert (fault.kind, fault.stack[0]) == ("failed", "write_pages")
    assert run.summary["complete"]


@pytest.mark.parametrize("call", ["populate", "mlock"])
def test_hidden_faults_are_counted_and_named_in_the_verdict(as_each, call):
    run = as_each.run("hidden", call)
    region = run.planted("hidden")
    populated = sum(fault.count for fault in run.faults if fault.kind == "populate")
    # A few more hide in exec and, without root, in system calls.
    assert 0 <= run.summary["faults"]["hidden"] + populated - region.witnessed < 40
    if not populated:
        verdict = run.screen.strip().split("\n\n")[0]
        assert "hidden" in verdict.lower()
        assert "measured" in verdict


def test_an_ordinary_program_has_few_hidden_faults(as_each):
    assert as_each.run("kinds", "anon").summary["faults"]["hidden"] < 40
