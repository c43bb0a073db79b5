"""libpfprof's regions, against faults that were planted and the kernel's own count."""

import json

from harness import has_control_characters


def documents(pfprof, scenario):
    return [json.loads(line) for line in pfprof.execute("regions", scenario).stdout.splitlines()]


def by_name(thread):
    return {region["name"]: region for region in thread["regions"]}


def test_nested_regions_count_what_was_planted(as_each):
    results, witness = documents(as_each, "nested")
    regions = by_name(*results["threads"])
    assert regions["touch"]["count"] == 100
    assert regions["touch"]["page-faults"] == {
        "min": 1, "median": 50, "p99": 99, "max": 100, "total": 5050}
    assert regions["touch"]["major-faults"]["max"] == 0
    assert regions["outer"]["page-faults"]["total"] >= 5050
    outer, sleep = (regions[name]["time_ns"]["total"] for name in ("outer", "sleep"))
    assert 19_900_000 <= sleep <= outer <= witness["elapsed"]


def test_the_cost_of_measuring_comes_off_at_every_depth(pfprof):
    (thread,) = json.loads(pfprof.execute("regions-clock").stdout)["threads"]
    assert thread["cost"] == {"time_ns": 25}
    assert {region["name"]: region["time_ns"]["total"] for region in thread["regions"]} == {
        "inner": 30 * 7, "middle": 10 * 100 + 30 * 7, "outer": 1000 + 10 * 100 + 30 * 7}


def test_the_hot_path_takes_no_fault_even_for_new_names_or_after_a_fork(pfprof):
    results, witness = documents(pfprof, "quiet")
    assert witness == {"first": 0, "after_fork": 0}
    regions = results["threads"][0]["regions"]
    assert [(region["count"], region["page-faults"]["max"]) for region in regions] == [(1, 0)] * 32


def test_threads_are_set_up_unasked_and_outlive_their_exit(pfprof):
    *meanwhile, last = documents(pfprof, "threads")
    workers = [thread for thread in last["threads"] if thread["comm"] == "worker"]
    assert all(thread["exited"] for thread in workers)
    totals = [by_name(thread)["work"]["page-faults"]["total"] for thread in workers]
    assert sorted(totals) == [10, 20, 30, 40]
    spins = [region["count"] for results in [*meanwhile, last] for thread in results["threads"]
             for region in thread["regions"] if region["name"] == "spin"]
    assert spins == sorted(spins)


def test_a_forked_child_reports_only_its_own(pfprof):
    pfprof.execute("regions", "forks")
    parent, child = (json.loads(path.read_text()) for path in sorted(pfprof.folder.iterdir()))
    assert (pfprof.folder / f"regions.json.{child['pid']}").exists()
    assert list(by_name(*parent["threads"])) == ["parent"]
    assert list(by_name(*child["threads"])) == ["warm-up", "child"]
    assert by_name(*child["threads"])["child"]["page-faults"]["total"] == 7


def test_misuse_is_counted_and_names_stay_text(pfprof):
    result = pfprof.execute("regions", "misuse")
    (thread,) = json.loads(result.stdout)["threads"]
    assert {region["name"]: region["count"] for region in thread["regions"]} == {
        'a"\\\n\x1b[2J\\xffé': 1, "deep": 61, "left open": 0}
    assert (thread["dropped"], thread["open"]) == (4, 1)
    assert 'a"\\\\x0a\\x1b[2J\\xffé  time_ns' in result.stderr
    assert "Regions dropped: 4" in result.stderr
    assert not has_control_characters(result.stderr)


def test_an_exception_ends_a_scoped_region(pfprof):
    evaluated, results = pfprof.execute("regions-scoped").stdout.splitlines()
    (thread,) = json.loads(results)["threads"]
    assert {region["name"]: region["count"] for region in thread["regions"]} == {
        "outer": 1, "thrown through": 1, "caught": 1}
    assert (evaluated, thread["open"]) == ("1", 0)


def test_one_macro_compiles_them_out(pfprof):
    assert pfprof.execute("regions-disabled").stdout == "0\n"
