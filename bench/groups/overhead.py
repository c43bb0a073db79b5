"""What recording costs a storm of faults, by the storm's own clock, and without root."""

from statistics import median
from typing import Iterator

from bench.measure import Bench, at_most, planted, row

PERF = "perf record -q -N -c 1 -d -e page-faults:u,minor-faults:u,major-faults:u -o perf.data --"


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    faults = bench.size(100_000, 20_000)  # in many short rounds, since a machine's speed wanders

    def each_fault(recorder: str, threads: int = 1) -> float:
        output = bench.user.execute(*recorder.split(), "storm", threads, faults, 2).stdout
        return planted(output, "clock")[0]["elapsed_ns"] / faults

    light = "pfprof run -q --call-graph none --"
    stacks, floor, ours, perf, bare = bench.medians(
        21, lambda: each_fault("pfprof run -q --"), lambda: each_fault("floor"),
        lambda: each_fault(light), lambda: each_fault(PERF), lambda: each_fault(""))
    yield row("a fault with whole stacks", stacks, floor, "ns", peer="floor", target=at_most(1.1))
    yield row("a fault with no stacks", ours, perf, "ns", peer="perf", target=at_most(1))
    yield row("the floor itself", floor, bare, "ns", peer="bare")

    (runs,) = bench.interleave(9, lambda: (each_fault(light, 2), bench.summary()))
    rate = 1e9 / median(time for time, _ in runs)
    lost = max(max(summary["lost"], faults - summary["samples"]) for _, summary in runs)
    yield row(f"lost at {rate:,.0f} faults a second", lost, faults, peer="faults",
              target=at_most(0))
