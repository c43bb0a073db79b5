"""How near `pfprof delta` comes to the length of a region, as the program's own clock gives it."""

import json
from collections.abc import Iterator

from bench.measure import Bench, row, skipped, within
from tests.e2e.sandbox import IS_ROOT, Sandbox

MICROSECONDS = [1, 5, 20, 100]
HELD_TO_TARGET = 20  # and longer


def measure(box: Sandbox, method: str, microseconds: int, passes: int) -> tuple[dict, int]:
    result = box.execute("pfprof", "delta", "--method", method, "--function", "timed",
                         "--json=delta.json", "--", "passes-timed", microseconds * 1000, passes)
    (span,) = json.loads((box.folder / "delta.json").read_text())["spans"]
    return span, int(result.stdout)


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    for method, box in [("uprobe", bench.root), ("breakpoint", bench.user)]:
        if method == "uprobe" and not IS_ROOT:
            yield skipped("regions by uprobe", "needs root")
            continue
        for length in MICROSECONDS:
            span, truth = measure(box, method, length, bench.size(10_000, 500))
            name = f"{length} us by {method}"
            yield row(f"{name}, median", span["median_ns"], truth, "ns", peer="its own clock",
                      target=within(0.05) if length >= HELD_TO_TARGET else None)
            if length < HELD_TO_TARGET:
                low, high = span["mean_low_ns"], span["mean_high_ns"]
                verdict = "holds" if low <= truth <= high else "misses"
                yield row(f"{name}, mean: {low:,} to {high:,} {verdict} the truth",
                          span["mean_ns"], truth, "ns", peer="its own clock")
