"""The fixed cost of a run. As root, perf also waits for a thread that watches BPF programs."""

from bench.measure import at_most, milliseconds, row
from tests.e2e.sandbox import IS_ROOT


def startup(bench, who, name):
    ours, perf = bench.medians(
        7, lambda: milliseconds(who, "pfprof", "run", "--", "true"),
        lambda: milliseconds(who, "perf", "record", "-N", "-o", "perf.data", "true"))
    return row(f"profiling `true` {name}", ours, perf, "ms", peer="perf record",
               target=at_most(0.1))


def rows(bench):
    if IS_ROOT:
        yield startup(bench, bench.root, "as root")
    yield startup(bench, bench.user, "without root")
