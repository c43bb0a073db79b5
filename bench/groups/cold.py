"""Whether pfprof warms the page cache that it measures. The large binary is a copy of cc1plus."""

import os

from bench.measure import row, within

# The shell reports its child's major faults, so the count is the kernel's with or without pfprof.
COMMAND = ["sh", "-c", "./large -quiet small.cc -o small.s && cat /proc/$$/stat"]
CHILDREN_MAJOR_FAULTS = 12


def evict(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def rows(bench):
    user = bench.user
    user.execute("cp", user.execute("g++", "-print-prog-name=cc1plus").stdout.strip(), "large")
    user.write("small.cc", "template <int n> int f() { return n; } int main() { return f<0>(); }\n")
    user.execute(*COMMAND)  # warms the libraries

    def major_faults(*profiler):
        evict(user.folder / "large")
        return int(user.execute(*profiler, *COMMAND).stdout.split()[CHILDREN_MAJOR_FAULTS])

    ours, bare = bench.medians(7, lambda: major_faults("pfprof", "run", "--"), major_faults)
    yield row("major faults of an evicted binary", ours, bare, peer="bare", target=within(0.1))
