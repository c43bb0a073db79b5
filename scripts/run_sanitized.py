"""Usage: run_sanitized.py BUILD [--all]

Tests BUILD/asan and BUILD/tsan, and counts as run_tests.py does. The programs that the end-to-end
tests profile are BUILD's own, since a sanitizer would change their faults. The lists in
tests/sanitized choose the tests, with one of pytest's arguments a line.

Sanitizers write their reports to files, and each file counts as a failure. So none gets past a test
that expects pfprof to fail, or that does not read its stderr.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from run_tests import conclude, run_named, run_pytest

LISTS = Path("tests/sanitized")


def run_listed(build: Path, name: str) -> Counter[str]:
    os.environ["PFPROF_PROGRAM"] = str(build / "pfprof")
    lines = (LISTS / f"{name}.txt").read_text().splitlines()
    arguments = [line for line in lines if line and not line.startswith("#")]
    return run_pytest(build / "pytest-e2e.xml", *arguments)


def run_regions(build: Path) -> Counter[str]:
    """Here the library itself is instrumented, so what it counts means nothing."""
    with tempfile.TemporaryDirectory() as folder:
        statuses = [subprocess.call([build / "tests/programs/regions", scenario], cwd=folder,
                                    stdout=subprocess.DEVNULL) for scenario in ("threads", "forks")]
    return Counter("failed" if status else "passed" for status in statuses)


def print_reports(folder: Path) -> Counter[str]:
    reports = sorted(folder.iterdir())
    for report in reports:
        print(f"\nA sanitizer's {report.name}:\n{report.read_text(errors='replace')}")
    return Counter(failed=len(reports))


def main(build: Path, is_all: bool) -> int:
    with tempfile.TemporaryDirectory(prefix="pfprof-reports-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o1777)  # some tests run as nobody
        os.environ.update(ASAN_OPTIONS=f"log_path={folder}/report",
                          UBSAN_OPTIONS=f"log_path={folder}/report:print_stacktrace=1",
                          TSAN_OPTIONS=f"log_path={folder}/report")
        return conclude(run_named(build / "asan", "unit")
                        + run_listed(build / "asan", "all" if is_all else "address")
                        + run_listed(build / "tsan", "all" if is_all else "thread")
                        + run_regions(build / "tsan")
                        + print_reports(Path(folder)))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), "--all" in sys.argv[2:]))
