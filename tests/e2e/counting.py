"""Running the programs that use libpfprof's counters, on the host or in a guest."""

from harness import parse_lines

PAGES = 1000  # that each scene touches
PERF = "perf record -qNB --no-bpf-event -o perf.data -c1 -e faults --user-callchains --call-graph"
PROFILERS = {
    "pfprof": ["pfprof", "run", "-q", "--"],
    "perf-fp": [*PERF.split(), "fp", "--"],
    "perf-dwarf": [*PERF.split(), "dwarf", "--"],
}


def play(pfprof, scene, events="page-faults", under=()):
    """What a scene of tests/programs/counting.c saw."""
    (seen,) = parse_lines(pfprof.execute(*under, "counting", scene, events).stdout)
    return seen


def assert_exact(seen, method="ring"):
    assert seen.method == method
    assert seen.exact == PAGES
    assert seen.counted == seen.rusage >= PAGES


def first_read_faults(pfprof, *event):
    """The faults in each row of the example's table."""
    rows = [line.rsplit(maxsplit=2)
            for line in pfprof.execute("first_read", *event).stdout.splitlines()[2:]]
    return {label: int(faults) for label, faults, _ in rows}
