"""top on the whole machine, which is what it watches when it has no target."""

from harness import parse_lines


def last_refresh(guest, flags):
    script = f"storm 1 {10**12} 0 >/dev/null & pfprof top --json --timeout 3s {flags}; kill $!"
    return parse_lines(guest.sh(script).stdout)[-1]


def test_a_storm_is_found_in_faults_and_in_the_kernel(new_guest):
    assert last_refresh(new_guest, "").rows[0]["symbol"] == "write_pages"
    rows = last_refresh(new_guest, "-e cpu-clock -F 200 -U").rows
    assert "[kernel.kallsyms]" == rows[0]["dso"] and "+0x" not in rows[0]["symbol"]
    assert "storm" not in {row["dso"] for row in rows}
