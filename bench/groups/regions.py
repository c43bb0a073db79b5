"""What one of libpfprof's regions costs, and how much of that calibration takes off again."""

import json
from collections.abc import Iterator
from statistics import median

from bench.measure import Bench, at_most, row


def measure(bench: Bench, scenario: str, events: str) -> list[dict]:
    return [json.loads(bench.user.execute("regions", scenario, env={"EVENTS": events}).stdout)
            for _ in range(bench.size(9, 1))]


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    costs = {}
    for name, events in [("time alone", ""), ("with a fault counter", "page-faults")]:
        runs = measure(bench, "cost", events)
        costs[events] = median(run["region"] for run in runs)
        yield row(f"an empty region, {name}", costs[events], median(run["clocks"] for run in runs),
                  "ns", peer="two clock_gettime calls", target=at_most(1.5))

    left = [run["threads"][0]["regions"][0]["time_ns"]["median"]
            for run in measure(bench, "hollow", "")]
    yield row("a region around 100 empty ones reads as", median(left), 100 * costs[""], "ns",
              peer="their cost")
