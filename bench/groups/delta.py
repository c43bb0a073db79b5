"""How near `pfprof delta` comes to the length of a region, as the program's own clock gives it."""

import json
from collections.abc import Iterator

from bench.measure import Bench, row, skipped, within
from tests.e2e.sandbox import IS_ROOT, Sandbox

MICROSECONDS = [1, 5, 20, 100]
HELD_TO_TARGET = 20  # and longer
ROUNDS = 5


def measure(box: Sandbox, method: str, microseconds: int, passes: int) -> tuple[int, int, bool]:
    """The median, the truth, and whether the mean's interval holds the truth."""
    result = box.execute("pfprof", "delta", "--method", method, "--function", "timed",
                         "--json=delta.json", "--", "passes-timed", microseconds * 1000, passes)
    (span,) = json.loads((box.folder / "delta.json").read_text())["spans"]
    truth = int(result.stdout)
    return span["median_ns"], truth, span["mean_low_ns"] <= truth <= span["mean_high_ns"]


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    for method, box in [("uprobe", bench.root), ("breakpoint", bench.user)]:
        if method == "uprobe" and not IS_ROOT:
            yield skipped("regions by uprobe", "needs root")
            continue
        for length in MICROSECONDS:
            runs = [measure(box, method, length, bench.size(10_000, 500))
                    for _ in range(bench.size(ROUNDS, 1))]
            worst, truth, _ = max(runs, key=lambda run: abs(run[0] - run[1]))
            name = f"{length} us by {method}, the worst median"
            if length < HELD_TO_TARGET:
                name += f"; {sum(holds for *_, holds in runs)} of {len(runs)} intervals hold"
            yield row(name, worst, truth, "ns", peer="its own clock",
                      target=within(0.05) if length >= HELD_TO_TARGET else None)
