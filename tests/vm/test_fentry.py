"""Whole kernel functions, timed by BPF for each kind of target."""

import pytest

MILLISECOND = 10**6
SLEEP = "kernel:__x64_sys_clock_nanosleep"
DELTA = f"pfprof delta --function {SLEEP}"


def only_span(guest):
    span, = guest.json("summary", "-i", "pfprof-delta.data")["spans"]
    assert span["method"] == "fentry"
    assert span["lost"] == 0
    return span


def test_a_command_with_its_descendants_and_no_stranger(guest):
    guest.sh(f"""while :; do usleep 20000; done & stranger=$!
                 {DELTA} -- sh -c 'sleep 0.2; (sleep 0.1; true); true'; kill $stranger""")
    span = only_span(guest)
    assert (span["count"], span["unmatched"]) == (2, 0)
    assert 250 * MILLISECOND < span["blocked_ns"] <= span["total_ns"] + MILLISECOND


@pytest.mark.slow
def test_pids_are_those_of_our_namespace(any_guest):
    inner = "sh -c 'unshare -pf sleep 0.1; echo $$ >pid; exec sleep 0.1'"
    any_guest.sh(f"unshare -pf --mount-proc {DELTA} -- {inner}")
    pid = int(any_guest.sh("cat pid").stdout)
    first, second = sorted(one["pid"] for one in only_span(any_guest)["slowest"])
    assert first == pid < second < 30


@pytest.mark.parametrize("flag, count", [("-p", 3), ("-t", 1)])
def test_a_running_task(any_guest, flag, count):
    any_guest.sh(f"""mkfifo go done
                 (read _ <go; sleep 0.01; sleep 0.01; exec sleep 0.01 3>done) &
                 {DELTA} {flag} $! -- sh -c 'echo >go; cat done'""")
    assert only_span(any_guest)["count"] == count


@pytest.mark.slow
def test_a_cgroup_with_those_under_it(any_guest):
    any_guest.sh(f"""cgroup=/sys/fs/cgroup/fentry; mkdir -p $cgroup/inner
                 {DELTA} -G fentry -- sh -c "sleep 0.01; echo 0 >$cgroup/inner/cgroup.procs
                                             sleep 0.01; sleep 0.01; true"
                 rmdir $cgroup/inner $cgroup""")
    assert only_span(any_guest)["count"] == 2


@pytest.mark.slow
def test_one_cpu(any_guest):
    any_guest.sh(f"{DELTA} -C 1 -- sh -c 'for mask in 1 2 2; do taskset $mask sleep 0.01; done'")
    assert only_span(any_guest)["count"] == 2
