"""What libpfprof's counters cost, through the shared library, beside read() and PAPI."""

from bench.measure import at_most, row, skipped

STATUS_SKIP = 77
PEERS = {"read": "read()", "papi": "PAPI_read"}


def cost(bench, reader, event, timed):
    return lambda: float(bench.user.execute("read-cost", reader, event, timed).stdout)


def why_not(bench, reader, event):
    result = bench.user.execute("read-cost", reader, event, "read", status=None)
    return result.stderr.strip() if result.returncode == STATUS_SKIP else None


def read_row(bench, measure, event, peer, target=None):
    if reason := why_not(bench, "pfprof", event) or why_not(bench, peer, event):
        return skipped(f"{measure}, beside {PEERS[peer]}", reason.partition(". ")[0])
    ours, theirs = bench.medians(5, cost(bench, "pfprof", event, "read"),
                                 cost(bench, peer, event, "read"))
    return row(measure, ours, theirs, "ns", peer=PEERS[peer], target=target)


def rows(bench):
    for peer in PEERS:
        yield read_row(bench, "reading the fault count", "faults", peer, at_most(1 / 50))
    for peer in PEERS:
        yield read_row(bench, "reading a hardware counter", "instructions", peer)

    ours, plain, bare = bench.medians(
        9, *(cost(bench, reader, "faults", "fault") for reader in ("pfprof", "read", "none")))
    yield row("a fault while it is counted", ours, bare, "ns", peer="not counted")
    yield row("time added to each fault", ours - bare, plain - bare, "ns",
              peer="counted for read()")
