"""The fixed cost of a run."""

from bench.measure import at_most, milliseconds, row


def rows(bench):
    ours, perf = bench.medians(
        7, lambda: milliseconds(bench.user, "pfprof", "run", "--", "true"),
        lambda: milliseconds(bench.user, "perf", "record", "-o", "perf.data", "true"))
    yield row("profiling `true`", ours, perf, "ms", peer="perf record", target=at_most(0.1))
