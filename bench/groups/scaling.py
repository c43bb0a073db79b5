"""Ten times the work, in pfprof's own CPU time: the recording and its summary together."""

import ctypes
import os
import time
from collections.abc import Iterator
from functools import partial

from bench.measure import Bench, at_most, row
from tests.e2e.sandbox import CommandFailed

# What grows, how many of it the smaller run has, and the command with N for their number.
WORKLOADS = [
    ("samples", 20_000, "storm 1 N 2"),
    ("threads", 1_000, "unruly threads N"),
    ("mappings", 6_000, "unruly mappings N"),
    ("mapped files", 3_000, "unruly files N"),
    ("processes", 1_000, "unruly processes N"),
]


def own_milliseconds(bench: Bench, command: str, count: int) -> float:
    words = command.replace("N", str(count)).split()
    with (bench.user.folder / "screen").open("w+") as screen, \
            bench.user.start("pfprof", "run", "--", *words, stdout=screen, stderr=screen) as run:
        # Until a process is reaped, its clock tells the time of all its threads and of no child.
        os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
        nanoseconds = time.clock_gettime_ns(cpu_clock(run.pid))
        if run.wait():
            screen.seek(0)
            raise CommandFailed(f"{run.args} exited with {run.returncode}:\n{screen.read()}")
    return nanoseconds / 1e6


def cpu_clock(pid: int) -> int:
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return clock.value


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    for name, full_count, command in WORKLOADS:
        count = bench.size(full_count, full_count // 20)
        measure = partial(own_milliseconds, bench, command)
        many, few = bench.medians(3, partial(measure, 10 * count), partial(measure, count))
        yield row(f"CPU time for {10 * count:,} {name}", many, few, "ms", peer=f"{count:,}",
                  target=at_most(12))
