"""A million faults, with stacks and without root. The figures are those of the worst round."""

from bench.measure import at_least, at_most, row


def kept_share(summary):
    return 1 - summary["stacks"]["dropped"] / summary["samples"]


def rows(bench):
    faults = bench.size(1_000_000, 20_000)

    def storm(threads):
        bench.record("storm", threads, faults, 2)
        return bench.summary()

    results = bench.interleave(3, lambda: storm(1), lambda: storm(2))
    for name, summaries in zip(["1 thread", "2 threads"], results):
        lost = max(max(summary["lost"], faults - summary["samples"]) for summary in summaries)
        yield row(f"{name}: lost", lost, faults, peer="faults", target=at_most(0))
        worst = min(summaries, key=kept_share)
        yield row(f"{name}: stacks kept", worst["samples"] - worst["stacks"]["dropped"],
                  worst["samples"], peer="faults", target=at_least(0.98))
