"""Reading perf's files: those that perf makes here, and a corpus from other machines."""

import csv
import json
import os
import re
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("PFPROF_PERF_DATA", Path(__file__).parents[3] / "shared/perf-data"))
WORKLOAD = ["storm", 1, 2000, 5]
DATA_EXTENT = 40  # where the header has the data's offset and size


def record(pfprof, *flags, events="page-faults:u"):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    pfprof.execute("perf", "record", "-N", "-e", events, "-c", 1, *flags, "--", *WORKLOAD)
    return pfprof.folder / "perf.data"


def perf_symbols(pfprof):
    script = pfprof.execute("perf", "script", "-G", "-F", "ip,sym,dso").stdout
    return Counter(line.split()[1] for line in script.splitlines() if "/storm)" in line)


def perf_count(pfprof):
    return len(pfprof.execute("perf", "script", "-G", "-F", "tid").stdout.splitlines())


def test_corpus_gives_its_totals(pfprof):
    if not CORPUS.is_dir():
        pytest.skip("PFPROF_PERF_DATA names no corpus of perf.data files")
    for entry in csv.DictReader((CORPUS / "MANIFEST.tsv").open(), delimiter="\t"):
        summary = pfprof.json("summary", "-i", shutil.copy(CORPUS / entry["file"], pfprof.folder))
        period = sum(event["period"] for event in summary["events"])
        assert (summary["samples"], period, summary["complete"]) == (
            int(entry["samples"]), int(entry["period_sum"]), True), entry["file"]


@pytest.mark.parametrize("flags", [[], ["-g"], ["-z", "--call-graph", "dwarf"]], ids=str)
def test_symbol_counts_equal_perfs(pfprof, flags):
    record(pfprof, *flags)
    report = pfprof.json("report", "--sort", "dso,symbol")
    ours = {row["symbol"]: row["samples"] for row in report["rows"]
            if row["dso"].endswith("storm") and row["samples"]}
    assert ours and ours == perf_symbols(pfprof)
    assert report["samples"] == perf_count(pfprof)


def test_entries_and_completions_give_durations(pfprof):
    record(pfprof, "-d", "-m", 128, events="page-faults:u,minor-faults:u,major-faults:u")
    anonymous = pfprof.json("summary")["faults"]["kinds"]["anon"]
    assert anonymous["count"] >= 2000 and anonymous["time_ns"] > 0


def test_killed_recording_is_recovered(pfprof):
    path = record(pfprof)
    expected = perf_count(pfprof)
    data = bytearray(path.read_bytes())
    offset, size = struct.unpack_from("<QQ", data, DATA_EXTENT)
    struct.pack_into("<QQ", data, DATA_EXTENT, offset, 0)
    path.write_bytes(data[:offset + size])
    summary = pfprof.json("summary")
    assert (summary["samples"], summary["complete"]) == (expected, False)


def test_reading_goes_on_after_damage(pfprof):
    path = record(pfprof)
    expected = perf_count(pfprof)
    data = bytearray(path.read_bytes())
    offset, size = struct.unpack_from("<QQ", data, DATA_EXTENT)
    middle = offset + size // 2
    data[middle:middle + 200] = b"\xff" * 200
    path.write_bytes(data)
    result = pfprof("summary", "--json")
    summary = json.loads(result.stdout)
    assert expected - 10 <= summary["samples"] < expected and not summary["complete"]
    assert abs(int(re.search(r"at byte (\d+)", result.stderr)[1]) - middle) < 200
