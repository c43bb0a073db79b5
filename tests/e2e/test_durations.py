"""Durations agree with the program's own clock. Nothing here depends on the machine's speed."""

import statistics
import time

import pytest

from harness import cost, has_in_order


@pytest.mark.parametrize("variant", [[], ["interrupted"]], ids=["plain", "restarted"])
def test_a_held_fault_is_one_fault_within_the_programs_own_clocks(as_each, variant):
    run = as_each.run("held", 10, 4000, *variant)
    faults = run.exact_faults("held")
    clocks = run.all_planted("clock")
    assert len(clocks) == len(faults) == 10
    for fault, clock in zip(faults, clocks):
        assert fault.kind != "failed"
        assert clock.held_ns <= fault.duration_ns <= clock.elapsed_ns
        assert fault.stack[:2] == ["time_write", "main"]


def test_a_held_fault_is_blocked_time(as_each):
    faults = as_each.run("held", 20, 4000).exact_faults("held")
    assert all(fault.blocked_ns + fault.preempted_ns <= fault.duration_ns for fault in faults)
    # On a busy machine, some are preempted before they can go to sleep, and stay so to the end.
    assert sum(fault.blocked_ns > 3_000_000 for fault in faults) >= 5


def test_preempted_time_is_split_off_and_not_ranked(as_each):
    run = as_each.run("crowd")
    faults = run.faults_in(run.all_planted("crowded")[0])
    assert all(fault.blocked_ns + fault.preempted_ns <= fault.duration_ns for fault in faults)
    assert any(fault.preempted_ns > 0 for fault in faults)
    assert run.summary["faults"]["time_ns"] == sum(map(cost, run.faults))


def test_copying_stacks_is_outside_the_measured_window(as_each):
    """A copy of 64 KiB takes longer than a fast fault, so inside it would double the duration."""
    def lower_quartile(call_graph):
        run = as_each.run("storm", 1, 4000, 60, flags=["--call-graph", call_graph])
        faults = run.exact_faults("storm")
        if call_graph != "none":
            # A fault whose copy was dropped did not pay for one.
            faults = [fault for fault in faults if has_in_order(fault.stack, "rage", "main")]
        return statistics.quantiles([fault.duration_ns for fault in faults])[0]

    # Noise only ever adds time, so the best of several runs is the one to believe.
    without, copying = [], []
    for _ in range(8):
        without.append(lower_quartile("none"))
        copying.append(lower_quartile("dwarf,65528"))
        if len(without) >= 3 and min(copying) < 1.6 * min(without):
            break
    assert min(copying) < 1.6 * min(without), (without, copying)


def test_times_agree_with_the_wall_clock(pfprof):
    before = time.time_ns()
    run = pfprof.run("kinds", "anon")
    after = time.time_ns()
    assert all(before < fault.unix_time_ns < after for fault in run.faults)
    assert len({fault.unix_time_ns - fault.time_ns for fault in run.faults}) == 1
