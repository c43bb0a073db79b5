"""The privileged layer on other kernels, and on another architecture."""

import pytest


@pytest.mark.parametrize("machine", ["old_guest", "new_guest", "arm_guest"])
def test_populated_faults_are_charged_once(request, machine):
    run = request.getfixturevalue(machine).run("calls", "populate")
    assert run.summary["bpf"]
    counts = {fault.stack[1]: fault.count for fault in run.trace("--kind", "populate")}
    pages = run.planted("mmap").count
    assert counts["by_mmap"] == counts["by_mlock"] == pages
    assert counts["by_process_vm_readv"] == pages // 2
    assert "by_read" not in counts
    assert run.summary["faults"]["hidden"] < 5
