"""The cross-built program on aarch64, where QEMU emulates a PMU. Each instruction takes one cycle
and one nanosecond there, so the clock is a witness for the counters."""

import json

import pytest

from harness import PAGE, Recording, has_in_order

KINDS = ["anon", "huge", "cow", "file-cached", "file-read", "file-write", "shmem"]
COUNTERS = 6  # of a Cortex-A57, beside its cycle counter


@pytest.fixture(params=["user", "root"])
def as_each(request, arm_guest):
    return arm_guest.as_user() if request.param == "user" else arm_guest


def counts(pfprof, events, *command):
    pfprof("stat", "--json=counts.json", "-e", events, "--", *command)
    return json.loads(pfprof.sh("cat counts.json").stdout)["events"]


def sampled_stacks(pfprof):
    samples = Recording(pfprof).text("script", "-F", "ip,sym").strip().split("\n\n")
    return [[line.split()[1] for line in sample.splitlines() if line] for sample in samples]


@pytest.mark.parametrize("as_each, kind", [*(("user", kind) for kind in KINDS),
                                           ("root", "file-read")], indirect=["as_each"])
def test_planted_faults(as_each, kind):
    run = as_each.run("kinds", kind)
    for fault in run.exact_faults(kind):
        assert (fault.kind, fault.major) == (kind, kind == "file-read")
        assert fault.page_size == (run.planted(kind).stride if kind == "huge" else PAGE)
        assert fault.duration_ns > 0
    stack = run.stack_of(kind)
    assert stack[1:3] == ["plant_" + kind.replace("-", "_"), "main"]
    assert stack[-1] == "_start"


def test_failed_faults(arm_guest):
    run = arm_guest.as_user().run("kinds", "failed")
    assert {(fault.kind, fault.stack[0]) for fault in run.exact_faults("failed")} == {
        ("failed", "write_forbidden")}


def test_through_libc_and_a_signal_frame(as_each):
    stack = as_each.run("stacks", "signal").stack_of("stack")
    assert stack[:3] == ["write_pages", "inner", "on_signal"]
    assert has_in_order(stack, "raise", "through_signal", "main", "_start")


@pytest.mark.parametrize("program, flags", [("stacks-fp", ["--call-graph", "fp"]),
                                            ("stacks-no-rules", [])])
def test_frame_pointers(arm_guest, program, flags):
    stack = arm_guest.as_user().run(program, "plain", flags=flags).stack_of("stack")
    assert stack[:4] == ["write_pages", "inner", "outer", "main"]


def test_frame_pointers_keep_the_caller_of_a_leaf_without_a_frame(arm_guest):
    run = arm_guest.as_user().run("stacks-fp", "memset", flags=["--call-graph", "fp"])
    faults = run.faults_in(run.planted("stack"))
    assert len(faults) == run.planted("stack").count
    assert all(fault.stack[1:3] == ["into_memset", "main"] for fault in faults)


def test_stacks_are_whole_through_lazy_binding(arm_guest):
    # LD_BIND_NOT sends every call to a library through the loader.
    arm_guest("record", "-g", "-c", 100_000, "env", "LD_BIND_NOT=1", "pfprof", "list", "pmu")
    stacks = [stack for stack in sampled_stacks(arm_guest) if stack[0].startswith("ld-linux")]
    whole = [stack for stack in stacks if has_in_order(stack, "main", "_start")]
    assert len(whole) > len(stacks) / 2


def test_faults_inside_a_system_call(arm_guest):
    stack = arm_guest.run("stacks", "kernel").stack_of("stack")
    assert has_in_order(stack, "vfs_read", "read", "into_kernel", "main", "_start")


def test_record_samples_cycles_by_default(as_each):
    as_each("record", "-g", "phases", 10)
    run = Recording(as_each)
    event = run.summary["events"][0]
    assert event["name"] == ("cycles" if as_each.user == "root" else "cycles:u")
    assert event["period"] == pytest.approx(50e6, rel=0.15)
    rows = run.report("--children", "--sort", "symbol")["rows"]
    shares = {row["symbol"]: row["children_percent"] for row in rows}
    assert shares["main"] > 90
    for symbol, share in {"early": 20, "late": 60, "in_child": 20}.items():
        assert shares[symbol] == pytest.approx(share, abs=5)


def test_kernel_and_user_frames_form_one_chain(arm_guest):
    arm_guest("record", "-g", "-c", 100_000, "storm", 1, 2000, 0)
    stacks = sampled_stacks(arm_guest)
    in_faults = [stack for stack in stacks if has_in_order(stack, "handle_mm_fault", "el0_da")]
    planted = [stack for stack in in_faults if "write_pages" in stack]
    assert len(planted) > len(in_faults) / 2
    for stack in planted:
        assert has_in_order(stack, "el0_da", "write_pages", "descend", "main", "_start")


@pytest.mark.parametrize("events", ["cycles,instructions", "{cycles,instructions}"])
def test_stat_agrees_with_the_clock(as_each, events):
    for event in counts(as_each, events, "phases", 10):
        assert event["count"] == pytest.approx(50e6, rel=0.15)
        assert event["running_percent"] == 100


def test_multiplexed_counts_are_scaled(arm_guest):
    (whole,) = counts(arm_guest, "instructions", "phases", 40)
    shared = counts(arm_guest, ",".join(["instructions"] * 2 * COUNTERS), "phases", 40)
    assert len(shared) == 2 * COUNTERS
    for event in shared:
        assert event["running_percent"] == pytest.approx(50, abs=15)
        assert event["count"] == pytest.approx(whole["count"], rel=0.05)
