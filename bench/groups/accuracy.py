"""Whether durations are true."""

from statistics import median

from bench.measure import at_most, planted, row, within


def held_fault(bench):
    output = bench.record("held", bench.size(500, 20), 2000)
    faults = bench.faults_in(planted(output, "held")[0])
    return row("a fault held for 2 ms, median",
               median(fault["duration_ns"] for fault in faults) / 1000,
               median(clock["elapsed_ns"] for clock in planted(output, "clock")) / 1000,
               "us", peer="own clock", target=within(0.02))


def fast_fault(bench):
    def duration(*flags):
        output = bench.record("storm", 1, 4000, 20, flags=flags)
        faults = bench.faults_in(planted(output, "storm")[0])
        return median(fault["duration_ns"] for fault in faults) / 1000

    copying, without = bench.medians(9, duration, lambda: duration("--call-graph", "none"))
    return row("a fast fault with a deep stack, median", copying, without, "us",
               peer="no stacks", target=at_most(1.1))


def rows(bench):
    yield held_fault(bench)
    yield fast_fault(bench)
