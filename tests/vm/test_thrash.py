"""Thrashing under a real memory limit."""

import pytest


@pytest.mark.parametrize("setting, limit", [("memory.max", 16 << 20), ("memory.high", 128 << 20)])
def test_passes_over_a_32_mib_file_under_a_limit(new_guest, setting, limit):
    cgroup = f"/sys/fs/cgroup/limit-{limit}"
    new_guest.as_root(f"mkdir -p {cgroup}/inner; echo {limit} >{cgroup}/{setting}")
    new_guest.sh("mapped create")
    script = f"echo $$ >{cgroup}/inner/cgroup.procs; exec mapped passes"
    run = new_guest.run("sh", "-c", script, flags=["--cold", "mapped.bin"])
    _, *later = run.all_planted("pass")
    found = [finding for finding in run.summary["findings"]
             if finding["id"] == "thrash" and finding["subject"] == "mapped.bin"]
    if limit > 32 << 20:
        assert found == [] and not any(one.major for one in later)
        return
    (finding,) = found
    assert finding["memory_limit"] == limit
    assert 0 < finding["faults"] <= sum(one.major for one in run.all_planted("pass"))
    assert finding["stack"][:3] == ["read_places", "passes", "main"]
