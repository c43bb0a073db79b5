"""Help, man pages and completions agree with each other, and a closed pipe is no error."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import only_line
from sandbox import BUILD
from terminal import terminal

TOP = Path(__file__).resolve().parents[2]


def commands(pfprof):
    names = re.findall(r"^  ([a-z]+) ", pfprof("--help").stdout, re.MULTILINE)
    assert {"run", "doctor"} <= set(names)
    return names


def long_options(text):
    return set(re.findall(r"^  (?:-., |    )(--[\w-]+)", text, re.MULTILINE))


def render(page):
    result = subprocess.run(["man", "--warnings=w", "-l", page], capture_output=True, text=True,
                            check=True, env=os.environ | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    assert result.stderr == ""
    return result.stdout


def test_version(pfprof):
    assert re.fullmatch(r"pfprof \d+\.\d+\.\d+\n", pfprof("--version").stdout)


def test_each_command_has_examples_and_a_page(pfprof):
    overview = render(BUILD / "man/man1/pfprof.1")
    for name in commands(pfprof):
        usage, examples = pfprof(name, "--help").stdout.split("\nExamples:\n")
        page = render(BUILD / f"man/man1/pfprof-{name}.1")
        assert f"pfprof {name}" in examples and f"pfprof-{name}(1)" in overview
        assert long_options(usage) <= set(re.findall(r"--[\w-]+", page))
        assert " ".join(examples.split()) in " ".join(page.split())


def test_library_page_has_every_call():
    symbols = subprocess.check_output(["nm", "-D", BUILD / "libpfprof.so"], text=True)
    calls = set(re.findall(r" T (pfprof_\w+)", symbols))
    assert calls and calls <= set(re.findall(r"(\w+)\(", render(TOP / "man/libpfprof.3")))


@pytest.mark.parametrize("line", ["trace -h --pf", "trace -h -F", "trace --help pf",
                                  "help trace --pf"])
def test_help_for_one_option(pfprof, line):
    assert only_line(pfprof(*line.split()).stdout).startswith("  -F, --pf ")


def test_help_for_a_mistyped_option(pfprof):
    assert "did you mean --pf?" in pfprof("help", "trace", "--pff", status=2).stderr


@pytest.mark.parametrize("line, status", [
    ("--pf x -- true", 125), ("--bogus -- true", 125), ("--pf x -- grep -i x", 125),
    ("--pf x -i a.data", 2), ("-i a.data --bogus", 2), ("--bogus -F maj --input=a.data", 2)])
def test_status_of_a_mistake_in_trace(pfprof, line, status):
    assert only_line(pfprof("trace", *line.split(), status=status).stderr)


PRINTERS = ["--help", "--version", "report --help", "doctor", "doctor --json", "list sw",
            "list --json sw", "diff pfprof.data pfprof.data", "check -i pfprof.data --max-faults 0",
            "annotate -i pfprof.data --stdio",
            *(f"{name} -i pfprof.data {flag}" for name in ["summary", "trace", "report", "script"]
              for flag in ["", "--json"]),
            *(f"export -i pfprof.data --format {name}"
              for name in ["html", "pprof", "folded", "perfetto", "ndjson", "csv"]),
            *(f"{name} -p PID --timeout 200ms" for name in ["run", "stat", "top --stdio"]),
            "delta --function malloc -p PID --timeout 200ms",
            "record -o - -- true"]


@pytest.mark.parametrize("trap", ["", "trap '' PIPE;"], ids=["default", "ignored"])
def test_closed_pipe_ends_quietly(pfprof, mixed, trap):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, pfprof.start("cat") as target:
        for line in PRINTERS:
            script = f"{trap} exec pfprof {line.replace('PID', str(target.pid))}"
            result = pfprof.execute("sh", "-c", script, stdout=pipe, status=None)
            assert result.returncode in (-signal.SIGPIPE, 128 + signal.SIGPIPE), result
            assert not re.search("pipe|cannot write", result.stderr), result


@pytest.mark.parametrize("line", ["trace", "trace --json", "stat -I 50", "top --stdio"])
def test_endless_command_ends_with_its_reader(pfprof, line):
    with pfprof.start("storm", 1, 10**9, 0) as target, \
            pfprof.start("pfprof", *line.split(), "-p", target.pid) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) in (-signal.SIGPIPE, 128 + signal.SIGPIPE)
        assert not re.search("pipe|cannot write", process.stderr.read())
        assert target.poll() is None


SHELLS = {
    "bash": ("bash --norc", ". /usr/share/bash-completion/bash_completion; . ./pfprof"),
    "zsh": ("zsh -f", "fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e"),
}

# An ordinary user is shown no tracepoints, and their colon is hard on bash.
ADD_TRACEPOINT = 'pfprof() { command pfprof "$@"; echo sched:sched_switch; }'

COMPLETIONS = [
    ("summ", "ary"),
    ("help doc", "tor"),
    ("trace --max-ev", "ents"),
    ("trace --pf mi", "n"),
    ("report -i some-rec", "ording.data"),
    ("report --input=some-rec", "ording.data"),
    ("summary --json=some-rec", "ording.data"),
    ("diff some-rec", "ording.data"),
    ("summary --kind cow,userf", "ault"),
    ("stat -e task-cl", "ock"),
    ("record --event=faults,context-sw", "itches"),
    ("record -e sched:sched_sw", "itch"),
    ("record -e sched:sched_switch sha256s", "um"),
    ("export --format perfe", "tto"),
    ("report --sort comm,srcl", "ine"),
    ("run --call-graph dw", "arf"),
    ("run --timeout=1s -- sha256s", "um"),
    ("run -o x sha256s", "um"),
    ("run -- cat some-rec", "ording.data"),
    ("trace record --outp", "ut"),
]


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(pfprof, shell):
    for name in ["pfprof", "_pfprof"]:
        shutil.copy(BUILD / "completions" / name, pfprof.folder)
    pfprof.write("some-recording.data", "")
    start, setup = SHELLS[shell]
    with terminal(pfprof, columns=120) as screen:
        screen.type(start)
        screen.type(f"{setup}; {ADD_TRACEPOINT}; PS1=$((6 * 7))'> '")
        for typed, rest in COMPLETIONS:
            screen.wait_for(r"^42> *$")
            screen.tmux("send-keys", "-l", f"pfprof {typed}\t")
            screen.wait_for(f"^42> pfprof {re.escape(typed + rest)}", seconds=15)
            screen.press("C-u", "C-l")
