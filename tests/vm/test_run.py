"""The main job where it needs a whole machine, a setting changed, or another kernel."""

import json

import pytest

from harness import Recording, only_line


@pytest.mark.parametrize("kind", ["anon", "cow", "file-read"])
def test_planted_faults_without_root(guest, kind):
    run = guest.as_user().run("kinds", kind)
    assert {fault.kind for fault in run.exact_faults(kind)} == {kind}
    assert "main" in run.stack_of(kind)


def test_the_whole_machine_without_the_recorder(guest):
    output = guest.sh("pfprof run -a -- storm 1 10000 1 >&2 & echo $!; wait $!").stdout
    run = Recording(guest)
    rows = run.report("--sort", "pid,comm", "--weight", "count")["rows"]
    assert rows[0]["comm"] == "storm" and rows[0]["samples"] >= 10000
    assert run.report("--pid", int(output))["rows"] == []
    assert run.summary["lost"] == 0


def test_an_idle_machine_gives_next_to_nothing(any_guest):
    any_guest("run", "-a", "--timeout", "1s")
    assert Recording(any_guest).summary["faults"]["count"] < 20


def test_one_cpu(any_guest):
    run = any_guest.run("sh", "-c", "taskset 1 kinds anon; taskset 2 kinds shmem", flags=["-C", 1])
    assert run.faults_in(run.planted("anon")) == []
    assert len(run.exact_faults("shmem")) > 0


def test_a_cgroup_with_those_made_under_it_later(any_guest):
    any_guest.as_root("mkdir -p /sys/fs/cgroup/watched")
    script = ("kinds anon; cd /sys/fs/cgroup/watched; mkdir -p later; echo $$ >later/cgroup.procs; "
              "cd - >/dev/null; kinds shmem")
    run = any_guest.run("sh", "-c", script, flags=["-G", "watched", "--all-cgroups"])
    assert run.faults_in(run.planted("anon")) == []
    assert "main" in run.stack_of("shmem")
    assert [row["cgroup"] for row in run.report("--sort", "cgroup")["rows"]] == ["/watched/later"]


RIVALS = {
    "perf": "perf record -qNB --no-bpf-event -g -c1 -e faults:u,minor-faults:u,major-faults:u "
            "--user-callchains -o rival.data --",
    "pfprof": "pfprof run -q -o rival.data --",
}


def assert_unmoved_by(rival, order, pfprof):
    line = order.format(ours="pfprof run -q --", rival=RIVALS[rival])
    run = Recording(pfprof, output=pfprof.sh(f"{line} kinds anon").stdout)
    faults = run.trace("--comms", "kinds")
    run.faults = faults
    for fault in run.exact_faults("anon"):
        assert fault.kind == "anon"
        assert 0 < fault.duration_ns - (fault.preempted_ns or 0) < 100_000_000
    assert run.stack_of("anon")[:3] == ["write_pages", "plant_anon", "main"]


@pytest.mark.parametrize("order", ["{ours} {rival}", "{rival} {ours}"])
@pytest.mark.parametrize("rival", RIVALS)
def test_a_second_profiler_on_the_same_process(guest, rival, order):
    assert_unmoved_by(rival, order, guest.as_user())


def test_a_second_profiler_as_root(any_guest):
    assert_unmoved_by("perf", "{rival} {ours}", any_guest)


def test_swap(guest):
    guest.as_root("sysctl -w vm.page-cluster=0; mkswap /dev/vdb && swapon /dev/vdb")
    try:
        run = guest.run("sh", "-c", "cd /sys/fs/cgroup; mkdir -p small; "
                        "echo $$ >small/cgroup.procs; exec swapped small/memory.reclaim",
                        flags=["--no-bpf"])
    finally:
        guest.as_root("swapoff /dev/vdb")
    region = run.planted("swap")
    touches = run.faults_in(region)
    assert [fault.kind for fault in touches[:region.count]] == ["anon"] * region.count
    assert [fault.kind for fault in touches[region.count:]] == ["swap"] * region.count


def test_debians_paranoid_level_is_named(old_guest):
    old_guest.sysctl("kernel.perf_event_paranoid", 3)
    user = old_guest.as_user()
    message = only_line(user("run", "true", status=125).stderr)
    assert "perf_event_paranoid is 3" in message and "Debian" in message
    assert "sysctl kernel.perf_event_paranoid=2" in user("doctor", status=1).stdout
    assert old_guest.run("true", flags=["--no-bpf"]).summary["complete"]


def test_record_and_stat_on_every_cpu(any_guest):
    any_guest("record", "-g", "-F", 200, "-a", "--", "phases", 100)
    run = Recording(any_guest)
    rows = run.report("--children", "--sort", "symbol", "--comms", "phases")["rows"]
    assert {"early", "late", "in_child"} <= {row["symbol"] for row in rows}

    any_guest("stat", "-a", "-e", "page-faults", "--json=counts.json", "--", "storm", 1, 5000, 0)
    (event,) = json.loads(any_guest.sh("cat counts.json").stdout)["events"]
    assert 5000 <= event["count"] < 6000
