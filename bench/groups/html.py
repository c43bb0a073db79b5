"""The page of a million faults, nearly all with a stack of their own, and its time to paint."""

import time
from pathlib import Path
from typing import Iterator

from bench.measure import Bench, at_most, row, within
from tests.e2e.chromium import Chromium


def export(bench: Bench, name: str, faults: int) -> Path:
    bench.record("thicket", faults)
    bench.user.execute("pfprof", "export", "--format", "html", "-i", "pfprof.data", "-o", name)
    return bench.user.folder / name


def seconds_to_open(browser: Chromium, page: Path) -> float:
    start = time.perf_counter()
    browser.open(page)
    return time.perf_counter() - start


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    small = export(bench, "small.html", 1000)
    large = export(bench, "large.html", bench.size(1_000_000, 20_000))
    with Chromium() as browser:
        floor, seconds = bench.medians(3, lambda: seconds_to_open(browser, small),
                                       lambda: seconds_to_open(browser, large))
        shown = int(browser.text("#totals").split()[0].replace(",", ""))
    peer = "1,000 faults"
    yield row("size", large.stat().st_size / 1e6, small.stat().st_size / 1e6, "MB", peer=peer,
              own_target=at_most(10))
    yield row("time to open", seconds, floor, "s", peer=peer, own_target=at_most(2))
    yield row("faults shown", shown, bench.summary()["samples"], peer="summary", target=within(0))
