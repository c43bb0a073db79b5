"""A target that starves its CPU, and series of recordings of a whole machine."""

import pytest

from harness import Recording


def test_a_pinned_real_time_target_loses_nothing(new_guest):
    """The faults fill the ring more than once, and no reader on their CPU gets a turn.

    Half of the ring must outlast the time for which the emulator runs one CPU alone.
    """
    count = 25000
    new_guest.sysctl("kernel.sched_rt_runtime_us", -1)
    try:
        run = new_guest.run("realtime", count, flags=["-q", "-m", "2M", "--no-bpf"])
    finally:
        new_guest.sysctl("kernel.sched_rt_runtime_us", 950000)
    assert run.summary["complete"] and run.summary["lost"] == 0
    assert planted_in(run, "realtime") >= count


def planted_in(recording, comm):
    rows = recording.report("--sort", "symbol", "--no-children", "--kind", "anon",
                            "--comms", comm)["rows"]
    return sum(row["samples"] for row in rows if row["symbol"] == "write_pages")


@pytest.mark.parametrize("target, seen", [("-a", 3000), ("-G rotated --no-bpf", 2000)])
def test_rotation_keeps_each_fault_once(new_guest, target, seen):
    new_guest.as_root("mkdir -p /sys/fs/cgroup/rotated")
    new_guest.sh(f"pfprof run {target} --rotate 1s -- sh -c 'storm 1 1000 1; "
                 "echo $$ >/sys/fs/cgroup/rotated/cgroup.procs; "
                 "storm 1 1000 1; sleep 1.2; storm 1 1000 1'")
    recordings = [Recording(new_guest, name) for name in new_guest.sh("ls").stdout.split()]
    assert len(recordings) >= 2
    assert all(each.summary["complete"] and not each.summary["lost"] for each in recordings)
    assert sum(planted_in(each, "storm") for each in recordings) == seen
