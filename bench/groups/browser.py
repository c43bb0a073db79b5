"""How soon the report browser answers a key, on a million faults under very many stacks.

Each time runs from sending the key to seeing the screen change, and so includes tmux's own, which
the shell's echo of a key shows.
"""

import time
from statistics import median
from typing import Iterator

from bench.measure import Bench, at_most, row
from tests.e2e.terminal import Terminal, terminal

FUNCTIONS = 64

# Each fault is eight calls deep, and each call picks one of four callees.
PRELUDE = """
#include <stdlib.h>
#include <sys/mman.h>
typedef void step(char *page, unsigned path, int depth);
extern step *const steps[];
#define STEP(n) static void step_##n(char *page, unsigned path, int depth) { \\
    if (depth) steps[(4 * n + path % 4) % FUNCTIONS](page, path / 4, depth - 1); else *page = 1; }
int main(int count, char **arguments) {
    char *pages = mmap(0, 256 * 65536, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 256 * 65536, MADV_NOHUGEPAGE);
    for (long i = 0; i < atol(arguments[1]); i++) {
        steps[i % 4](pages + i % 256 * 65536, rand(), 8);
        if (i % 256 == 255) madvise(pages, 256 * 65536, MADV_DONTNEED);
    }
}
"""

# Each round ends where it began.
KEYS = [
    ("move down", "Down"), ("last row", "End"), ("first row", "Home"), ("open a tree", "Enter"),
    ("expand all", "E"), ("collapse all", "C"), ("slice", "s"), ("leave the slice", "q"),
    ("rank by self", "c"), ("rank with children", "c"),
]


def source() -> str:
    steps = "".join(f"STEP({n})\n" for n in range(FUNCTIONS))
    table = ", ".join(f"step_{n}" for n in range(FUNCTIONS))
    return f"#define FUNCTIONS {FUNCTIONS}{PRELUDE}{steps}step *const steps[] = {{{table}}};\n"


def press(screen: Terminal, key: str) -> tuple[float, float]:
    """Milliseconds until the screen changes, and until it shows the result."""
    before = screen.text("-e")
    start = time.perf_counter()
    screen.press(key)
    while (text := screen.text("-e")) == before:
        assert time.perf_counter() - start < 30, f"{key} changed nothing:\n{text}"
    answered = time.perf_counter()
    finished = answered
    while "Working..." in text:
        text = screen.text()
        finished = time.perf_counter()
    return (answered - start) * 1000, (finished - start) * 1000


def rows(bench: Bench) -> Iterator[tuple[str, ...]]:
    bench.user.write("paths.c", source())
    bench.user.execute("gcc", "-O0", "paths.c", "-o", "paths")
    bench.record("./paths", bench.size(1_000_000, 20_000))
    with terminal(bench.user, 200, 60) as screen:
        echo = median(press(screen, "#")[0] for _ in range(9))
        screen.press("Enter")
        screen.run("pfprof", "report")
        screen.wait_for(r"\? keys", seconds=120)
        rounds = [[press(screen, key) for _, key in KEYS] for _ in range(bench.size(5, 1))]
    for (name, _), times in zip(KEYS, zip(*rounds)):
        answer, result = (median(column) for column in zip(*times))
        yield row(f"{name}: answer", answer, echo, "ms", peer="echo", own_target=at_most(50))
        if result > answer:
            yield row(f"{name}: result", result, echo, "ms", peer="echo")
