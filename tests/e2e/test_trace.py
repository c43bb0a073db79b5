"""One line for each fault, from a recording or live."""

import re

import pytest

from harness import Recording, parse_lines, wait_until

LINE = re.compile(
    r" *(?P<time>\d+\.\d{3}) \( *(?P<duration>\d+\.\d{3}) ms\): (?P<comm>\S+)/(?P<tid>\d+) "
    r"(?P<type>maj|min)fault \[(?P<code>.+?)\] => (?P<file>.+?)@(?P<offset>0x[0-9a-f]+) "
    r"\((?P<flags>..)\)")


def fault_lines(text):
    return [match for match in map(LINE.match, text.splitlines()) if match]


def planted_lines(text):
    return [line for line in fault_lines(text) if line["file"].endswith("/planted.bin")]


def test_each_line_says_what_the_json_does(mixed):
    text = mixed.text("trace")
    lines = fault_lines(text)
    assert len(lines) == len(mixed.faults)
    for line, fault in zip(lines, mixed.faults):
        assert float(line["time"]) == pytest.approx(fault.time_ns / 1e6, abs=0.0011)
        assert float(line["duration"]) == pytest.approx(fault.duration_ns / 1e6, abs=0.0011)
        assert (line["comm"], int(line["tid"])) == (fault.comm, fault.tid)
        assert line["type"] == ("maj" if fault.major else "min")
        if fault.file:
            assert (line["file"], int(line["offset"], 16)) == (fault.file, fault.offset)


@pytest.mark.parametrize("source", [["-i", "pfprof.data"], ["--", "kinds", "file-read"]],
                         ids=["recorded", "live"])
def test_major_faults_as_perf_users_ask_for_them(pfprof, mixed, source):
    result = pfprof("trace", "--pf", "maj", "--no-syscalls", *source)
    text = result.stderr if "--" in source else result.stdout
    assert {line["type"] for line in fault_lines(text)} == {"maj"}
    lines = planted_lines(text)
    assert len(lines) == mixed.planted("file-read").count
    for line in lines:
        assert re.fullmatch(r"read_pages\+0x[0-9a-f]+", line["code"])
        assert line["flags"] == "d."
        assert float(line["duration"]) > 0


@pytest.mark.parametrize("command", [["family", "threads"], ["held", 5, 20_000]],
                         ids=["threads", "slow-faults"])
def test_lines_are_in_time_order_from_the_start(pfprof, command):
    recorded = [fault.time_ns / 1e6 for fault in pfprof.run(*command).faults]
    live = [float(line["time"]) for line in fault_lines(pfprof("trace", "--", *command).stderr)]
    for times in (recorded, live):
        assert times == sorted(times)
        assert 0 <= times[0] <= times[-1] < 120_000


@pytest.mark.parametrize("flags, keeps", [
    (["--pf", "all"], lambda fault: True),
    (["--pf", "min"], lambda fault: not fault.major),
    (["-F", "maj"], lambda fault: fault.major),
    (["--kind", "shmem"], lambda fault: fault.kind == "shmem"),
    (["--kind", "anon,file-read"], lambda fault: fault.kind in ("anon", "file-read")),
    (["--file", "planted.bin"], lambda fault: "planted.bin" in (fault.file or "")),
    (["--comms", "kinds"], lambda fault: True),
    (["--comms", "nobody-here"], lambda fault: False),
    (["--pf", "maj", "--kind", "anon"], lambda fault: False),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_filters(mixed, flags, keeps):
    assert mixed.trace(*flags) == [fault for fault in mixed.faults if keeps(fault)]


@pytest.mark.parametrize("field, scenario, name", [
    ("pid", "children", "child"),
    ("tid", "threads", "thread"),
])
def test_task_filters(pfprof, field, scenario, name):
    run = pfprof.run("family", scenario)
    wanted = [getattr(region, field) for region in run.all_planted(name)[:2]]
    expected = [fault for fault in run.faults if getattr(fault, field) in wanted]
    assert expected and run.trace(f"--{field}", ",".join(map(str, wanted))) == expected


@pytest.mark.parametrize("flags", [["--slower-than", "2ms"], ["--duration", "2"]], ids=" ".join)
def test_slow_faults_alone(pfprof, flags):
    run = pfprof.run("held", 3, 4000)
    slow = run.trace(*flags)
    assert all(fault in slow for fault in run.exact_faults("held"))
    assert all(fault.duration_ns >= 2_000_000 for fault in slow)


def test_after_and_before(pfprof):
    run = pfprof.run("sh", "-c", "kinds anon; sleep 0.2; stacks plain")
    gap = f"{run.exact_faults('stack')[0].time_ns // 1000 - 100_000}us"
    early, late = run.trace("--before", gap), run.trace("--after", gap)
    assert all(fault in early for fault in run.exact_faults("anon"))
    assert all(fault in late for fault in run.exact_faults("stack"))
    assert early + late == run.faults


def test_max_events(mixed):
    assert mixed.trace("--max-events", 5) == mixed.faults[:5]


def test_max_events_ends_a_live_trace(pfprof):
    result = pfprof("trace", "--max-events", 5, "--", "sleep", "600", status=None)
    assert len(fault_lines(result.stderr)) == 5


def test_full_timestamps(mixed):
    relative = fault_lines(mixed.text("trace"))
    full = fault_lines(mixed.text("trace", "-T"))
    starts = [float(a["time"]) - float(b["time"]) for a, b in zip(full, relative, strict=True)]
    assert min(starts) > 1000
    assert max(starts) - min(starts) < 0.003


@pytest.mark.parametrize("source", [["-i", "pfprof.data"], ["--", "kinds", "shmem"]],
                         ids=["recorded", "live"])
def test_call_graph_prints_the_callers(pfprof, mixed, source):
    pfprof("trace", "--call-graph", "dwarf", "--kind", "shmem", "-o", "trace.txt", *source)
    text = (pfprof.folder / "trace.txt").read_text()
    assert text.count("plant_shmem") == mixed.planted("shmem").count
    assert "plant_shmem" not in mixed.text("trace")


def test_a_live_trace_to_a_file_leaves_the_command_its_streams_and_status(as_each):
    result = as_each("trace", "-o", "trace.txt", "--", "sh", "-c", "kinds file-cached; exit 3",
                     status=3)
    (region,) = parse_lines(result.stdout)
    assert len(planted_lines((as_each.folder / "trace.txt").read_text())) == region.count
    assert not fault_lines(result.stderr)
    assert not (as_each.folder / "pfprof.data").exists()


def test_live_lines_come_while_the_command_still_runs(pfprof):
    path = pfprof.folder / "trace.txt"
    with pfprof.start("pfprof", "trace", "-o", path, "--", "cat"):
        wait_until(lambda: path.exists() and fault_lines(path.read_text()))


def test_live_json(pfprof):
    result = pfprof("trace", "--json=faults.json", "--kind", "shmem", "--", "kinds", "shmem")
    (region,) = parse_lines(result.stdout)
    faults = parse_lines((pfprof.folder / "faults.json").read_text())
    assert [fault.stack[0] for fault in faults] == ["write_pages"] * region.count


def test_trace_record(pfprof):
    result = pfprof("trace", "record", "--", "kinds", "anon")
    run = Recording(pfprof, output=result.stdout)
    assert {fault.kind for fault in run.exact_faults("anon")} == {"anon"}
