"""`delta --graph`. Turning the tracer on is slow in a guest, so each run checks several things."""

import json

import pytest

from harness import only_line

TRACEFS = "/sys/kernel/tracing"
SETTINGS = ("current_tracer tracing_on tracing_cpumask tracing_thresh trace_clock max_graph_depth "
            "buffer_size_kb set_graph_function set_ftrace_pid set_ftrace_notrace_pid trace "
            "options/overwrite options/function-fork options/sleep-time options/funcgraph-irqs")
GRAPH = "pfprof delta --graph --function"


def graph(guest, arguments, before=""):
    guest.sh(f"{before}\n{GRAPH} {arguments.replace(' ', ' --json=tree.json ', 1)} 2>text >&2")
    tree = json.loads(guest.sh("cat tree.json").stdout)
    return tree, guest.sh("cat text").stdout


def in_tracefs(guest, script):
    """The mount is private, so that pfprof has to find its own way in."""
    return guest.sh(f"unshare -m sh -c 'mount -t tracefs none {TRACEFS}; cd {TRACEFS}; {script}'")


def test_planted_faults_in_threads_of_a_child(new_guest):
    tree, text = graph(new_guest, "kernel:handle_mm_fault -- sh -c 'storm 2 200 0; true'")
    root, *callees = tree["rows"]
    assert 200 <= tree["passes"] < 1800 and tree["lost"] == tree["incomplete"] == 0
    assert max(row["calls"] for row in callees if "add_new_anon_rmap" in row["function"]) >= 200
    assert root["total_ns"] == sum(row["self_ns"] for row in tree["rows"])
    assert tree["call_cost_ns"] > 0
    assert "  __handle_mm_fault\n" in text and "smaller)" in text and "inflates" in text


@pytest.mark.slow
def test_one_cpu_of_the_machine(old_guest):
    tree, _ = graph(old_guest, "kernel:find_vma --depth 1 -C 1 -- taskset 2 storm 1 500 1")
    assert tree["passes"] >= 500
    assert {row["depth"] for row in tree["rows"]} == {0, 1}
    assert "__rcu_read_lock" in {row["function"] for row in tree["rows"]}


@pytest.mark.slow
def test_sleep_is_kept_apart_and_other_processes_are_left_out(new_guest):
    tree, text = graph(new_guest, "kernel:do_nanosleep -- usleep 300000",
                       before="(while [ ! -s tree.json ]; do usleep 100000; done) &")
    root = tree["rows"][0]
    assert tree["passes"] == 1 and "Asleep" in text
    assert root["asleep_ns"] > 250e6 and root["asleep_ns"] > root["total_ns"]


@pytest.mark.slow
def test_nothing_outlives_a_kill(old_guest):
    guest = old_guest
    in_tracefs(guest, "echo 100 >buffer_size_kb; echo 7 >max_graph_depth; echo boot >trace_clock")
    before = in_tracefs(guest, f"grep . {SETTINGS}").stdout
    second = guest.sh(f"""
        sleep 200 & target=$!
        {GRAPH} kernel:find_vma --depth 2 -p $target & first=$!
        until ls -l /proc/$first/fd | grep -q trace_pipe_raw; do
            kill -0 $first || exit; sleep .2
        done
        {GRAPH} kernel:find_vma -- true
        kill -9 $first $target
        while grep -qs '(pf-guardian) [^Z]' /proc/[0-9]*/stat; do sleep .1; done""")
    after = in_tracefs(guest, f"grep . {SETTINGS}").stdout
    in_tracefs(guest, "echo 0 >max_graph_depth; echo local >trace_clock")
    assert "in use by another pfprof" in second.stderr
    assert after == before


def test_the_events_of_another_user_are_not_erased(old_guest):
    in_tracefs(old_guest, "echo 100 >buffer_size_kb; echo precious >trace_marker")
    refusal = old_guest.sh(f"{GRAPH} kernel:find_vma -- true", status=125).stderr
    assert "precious" in in_tracefs(old_guest, "cat trace; echo >trace").stdout
    assert "in use" in only_line(refusal)


@pytest.mark.parametrize("arguments, cause", [
    ("kernel:no_such_thing -- true", "cannot trace no_such_thing"),
    ("kernel:find_vma -G / -- true", "cannot keep to a cgroup"),
    ("main -- true", "one --function kernel:NAME"),
])
def test_refusals_name_the_cause(old_guest, arguments, cause):
    assert cause in only_line(old_guest.sh(f"{GRAPH} {arguments}", status=125).stderr)
