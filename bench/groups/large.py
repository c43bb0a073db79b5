"""Tens of millions of events. Each runs once, and the group takes some minutes."""

import json
from typing import Iterator

from bench.measure import Bench, at_most, cost, row, skipped
from tests.e2e.sandbox import IS_ROOT

SLICE = "report --stdio --sort symbol --parent page_fault -i perf.data".split()
# Each page that a fault allocates is a sample with the kernel's stack. perf mounts tracefs.
RECORD = "unshare --mount perf record -q -N -g -m 64M -e kmem:mm_page_alloc -o perf.data --".split()
LONG = 1800


def recorder_memory(bench: Bench) -> Iterator[tuple[str, ...]]:
    def peak(faults: int) -> float:
        return cost(bench.user, "pfprof", "run", "-q", "storm", 1, faults, 2, timeout=LONG)[1]

    faults = bench.size(33_000_000, 330_000)
    short, long = peak(faults // 10), peak(faults)
    yield row(f"recorder's memory, {bench.summary()['samples']:,} faults", long, short, "MiB",
              peer="a tenth as many", own_target=at_most(200))


def slice_by_parent(bench: Bench) -> Iterator[tuple[str, ...]]:
    root = bench.root
    if not IS_ROOT:
        yield skipped("--parent page_fault", "kernel stacks need root")
        return
    root.execute(*RECORD, "storm", 2, bench.size(14_000_000, 140_000), 2, timeout=LONG)
    samples = json.loads(root.execute("pfprof", *SLICE, "--json").stdout)["samples"]
    ours, perfs = (cost(root, program, *SLICE, timeout=LONG) for program in ("pfprof", "perf"))
    name = f"--parent on {samples:,} samples"
    yield row(f"{name}: time", ours[0], perfs[0], "s", peer="perf", target=at_most(0.1))
    yield row(f"{name}: memory", ours[1], perfs[1], "MiB", peer="perf", own_target=at_most(500))


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    yield from recorder_memory(bench)
    yield from slice_by_parent(bench)
