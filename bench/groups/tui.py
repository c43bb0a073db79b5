"""How soon top answers a key, and whether its memory stays flat."""

import contextlib
import fcntl
import os
import re
import select
import termios
import time
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Bench, at_most, row

STORM = ("storm", "2", str(10**12), "0")
# Each new process adds rows to the tables, and to the list of threads.
CHURN = ("sh", "-c", "while :; do /bin/true; done")


def read_until(terminal: int, text: bytes) -> None:
    seen = b""
    while text not in seen:
        if not select.select([terminal], [], [], 30)[0]:
            raise TimeoutError(f"top never showed {text!r}")
        seen += os.read(terminal, 65536)


def drain(terminal: int, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


@contextlib.contextmanager
def top(bench: Bench, *command: str) -> Iterator[tuple[int, int]]:
    """Its pid and its terminal: a bare one, since tmux would add delays of its own."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (60, 200))
    with bench.user.start("pfprof", "top", "--", *command, stdin=theirs, stdout=theirs,
                          env={"TERM": "xterm"},
                          preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        read_until(ours, b"Share")
        yield process.pid, ours
    os.close(ours)
    os.close(theirs)


def key_milliseconds(bench: Bench, *command: str) -> float:
    """The 99th percentile, from a key to its effect on the terminal."""
    times = []
    with top(bench, *command) as (_, terminal):
        for key, effect in [(b"?", b"a page up"), (b"q", b"Share")] * bench.size(100, 5):
            drain(terminal, 0.023)
            start = time.perf_counter()
            os.write(terminal, key)
            read_until(terminal, effect)
            times.append((time.perf_counter() - start) * 1000)
    return sorted(times)[len(times) * 99 // 100 - 1]


def resident_mebibytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def peak_over(pid: int, terminal: int, seconds: int) -> float:
    sizes = []
    for _ in range(seconds):
        drain(terminal, 1)
        sizes.append(resident_mebibytes(pid))
    return max(sizes)


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    yield row("key in a fault storm, p99", key_milliseconds(bench, *STORM),
              key_milliseconds(bench, "sleep", "1000"), "ms", peer="idle target",
              own_target=at_most(50))
    for name, command, seconds in [("a storm", STORM, 5), ("short processes", CHURN, 30)]:
        with top(bench, *command) as (pid, terminal):
            early, late = (peak_over(pid, terminal, bench.size(seconds, 1)) for _ in range(2))
        yield row(f"memory, second half of {name}", late, early, "MiB", peer="first half",
                  target=at_most(1.2))
