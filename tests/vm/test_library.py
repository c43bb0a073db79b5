"""libpfprof's counters on kernels that map an event's pages lazily, and on an emulated PMU."""

import errno

import pytest

from counting import PAGES, PROFILERS, assert_exact, first_read_faults, play
from harness import only_line


def test_the_first_read_takes_no_fault_where_a_naive_one_does(guest):
    user = guest.as_user()
    faults = first_read_faults(user)
    assert (faults["naive first read"], faults["libpfprof first read"]) == (1, 0)
    assert play(user, "first", "page-faults,major-faults,task-clock").faults == 0


@pytest.mark.parametrize("profiler", PROFILERS)
def test_counts_are_exact_under_a_profiler(guest, profiler):
    assert_exact(play(guest.as_user(), "exact", under=PROFILERS[profiler]))


def test_fork(guest):
    seen = play(guest.as_user(), "fork")
    assert seen.before == seen.after == -errno.ESTALE
    assert seen.child == seen.parent == PAGES


def test_counts_are_exact_once_locked_memory_runs_out(old_guest):
    assert_exact(play(old_guest.as_user(), "crowded"), method="read()")


def test_debians_paranoid_level_is_named(old_guest):
    old_guest.sysctl("kernel.perf_event_paranoid", 3)
    message = only_line(old_guest.as_user().execute("no_faults", status=1).stderr)
    assert "perf_event_paranoid is 3" in message
    assert message.endswith("sysctl kernel.perf_event_paranoid=2")


@pytest.mark.parametrize("access, method", [(1, "mrs"), (0, "read()")])
def test_a_thousand_nops_are_a_thousand_instructions(arm_guest, access, method):
    arm_guest.sysctl("kernel.perf_user_access", access)
    seen = play(arm_guest.as_user(), "hardware", "instructions")
    assert vars(seen) == {"nops": 1000, "disagreed": 0, "method": method}


def test_the_cycle_counter_agrees_with_the_kernel(arm_guest):
    seen = play(arm_guest.as_user(), "hardware", "cycles,instructions")
    assert (seen.method, seen.disagreed) == ("mrs", 0)


def test_the_first_hardware_read_takes_no_fault(arm_guest):
    user = arm_guest.as_user()
    faults = first_read_faults(user, "instructions")
    assert (faults["naive first read"], faults["libpfprof first read"]) == (1, 0)
    seen = play(user, "first", "instructions,cycles,page-faults")
    assert vars(seen) == {"status": 0, "faults": 0, "method": "mrs"}


def test_more_events_than_counters_are_scaled(arm_guest):
    seen = play(arm_guest.as_user(), "shared", ",".join(["instructions"] * 10))
    assert 0 < seen.direct < 10  # the rest are waiting their turn, and need read()
    assert 0.9 < seen.least <= seen.most < 1.1


def test_faults_on_aarch64(arm_guest):
    assert_exact(play(arm_guest.as_user(), "exact"))
