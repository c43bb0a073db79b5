"""How much a live trace to a file slows a storm, by the storm's own clock."""

from bench.measure import at_most, planted, row, skipped
from tests.e2e.sandbox import IS_ROOT

# perf trace mounts tracefs and leaves it there, so it gets a mount namespace of its own.
PRIVATELY = ["unshare", "--mount"]
MEASURE = "slowdown of a traced storm"


def count_faults(path):
    with open(path, "rb") as lines:
        return sum(b"fault [" in line for line in lines)


def rows(bench):
    root, faults = bench.root, bench.size(500_000, 20_000)
    if not IS_ROOT or root.execute(*PRIVATELY, "true", status=None).returncode != 0:
        yield skipped(MEASURE, "perf trace needs root and a mount namespace")
        return

    def elapsed(*tracer):
        output = root.execute(*tracer, "storm", 1, faults, 2).stdout
        return planted(output, "clock")[0]["elapsed_ns"]

    ours, perf, bare = bench.medians(
        3, lambda: elapsed("pfprof", "trace", "-o", "ours.txt", "--"),
        lambda: elapsed(*PRIVATELY, "perf", "trace", "-F", "all", "-o", "perf.txt", "--"), elapsed)
    yield row(MEASURE, ours / bare, perf / bare, "x", peer="perf trace", target=at_most(1 / 3))
    yield row("time added to it", (ours - bare) / 1e6, (perf - bare) / 1e6, "ms",
              peer="perf trace", target=at_most(1 / 3))
    yield row("faults printed", count_faults(root.folder / "ours.txt"),
              count_faults(root.folder / "perf.txt"), peer="perf trace")
