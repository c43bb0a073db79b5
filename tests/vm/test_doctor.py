"""`doctor` tries each kind of probe, on kernels that have them."""

PRIVILEGED = ["uprobes", "bpf", "fentry", "kprobes", "function-graph"]


def obstacles(pfprof):
    return {check["id"]: check["obstacle"] for check in pfprof.json("doctor")["checks"]}


def test_root_has_every_probe(guest):
    found = obstacles(guest)
    assert [found[name] for name in ["breakpoints", *PRIVILEGED]] == [None] * 6


def test_a_user_has_breakpoints_and_is_told_what_the_rest_take(guest):
    found = obstacles(guest.as_user())
    assert found["breakpoints"] is None
    for name in PRIVILEGED:
        assert "root" in found[name]


def test_missing_trampolines_are_named(arm_guest):
    found = obstacles(arm_guest)
    assert found["bpf"] is None
    assert "trampoline" in found["fentry"]
