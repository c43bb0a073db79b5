"""annotate, held against what a program planted and against objdump."""

import platform
import re

import pytest

from harness import has_control_characters, only_line

SOURCE = """\
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#define FRAME __attribute__((noipa))
void other(char *at);
static FRAME void twin(char *at) { *at = 1; }
FRAME void work(volatile char *at, long page, int count)
{
    for (int i = 0; i < count; i++) {
        at[3 * i * page] = 1; /* the store \x1b[31m */
        if (i % 4 == 0)
            at[(3 * i + 1) * page] = 2;
    }
    getpid();
}
int main(void)
{
    long page = sysconf(_SC_PAGESIZE);
    char *at = mmap(0, 3002 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(at, 3002 * page, MADV_NOHUGEPAGE);
    work(at, page, 1000);
    twin(at + 3000 * page);
    other(at + 3001 * page);
    return 0;
}
"""
OTHER = """\
static __attribute__((noipa)) void twin(char *at) { *at = 2; }
void other(char *at) { twin(at); }
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="spells x86-64 instructions")


def build(pfprof, *flags):
    pfprof.write("demo.c", SOURCE)
    pfprof.write("other.c", OTHER)
    pfprof.execute("gcc", "-O1", "-g", "-Wl,--build-id", *flags, "demo.c", "other.c", "-o", "demo")


@pytest.fixture
def demo(pfprof):
    build(pfprof)
    pfprof.run("./demo")
    return pfprof


def samples_by_line(listing):
    lines = {item["location"]: item["source"]["line"] for item in listing["instructions"]}
    return {lines[row["location"]]: row["samples"] for row in listing["events"][0]["rows"]}


def failure(pfprof, *arguments, status=1):
    result = pfprof("annotate", *arguments, status=status)
    assert result.stdout == ""
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_faults_fall_on_the_stores_that_took_them(as_each, flags):
    build(as_each, *flags)
    run = as_each.run("./demo")
    listing = as_each.json("annotate", "work")
    assert samples_by_line(listing) == {10: 1000, 12: 250}
    (event,) = listing["events"]
    (row,) = [row for row in run.report("--sort", "symbol")["rows"] if row["symbol"] == "work"]
    assert event["time_ns"] == row["time_ns"] == sum(row["time_ns"] for row in event["rows"])
    assert sum(row["percent"] for row in event["rows"]) == pytest.approx(100, abs=0.02)

    dump = as_each.execute("objdump", "--disassemble=work", "--no-show-raw-insn", "demo").stdout
    assert [item["address"] for item in listing["instructions"]] == [
        "0x" + address for address in re.findall(r"^ +(\w+):", dump, re.M)]
    inside = {f"work+0x{offset}" for offset in re.findall(r"<work\+0x(\w+)>", dump)}
    assert inside == {item["location"] for item in listing["instructions"] if item["jump_target"]}


def test_the_text(demo):
    text = demo("annotate", "--stdio", "-n", "work").stdout
    assert re.search(r"// demo.c:10  at\[3 \* i \* page\] = 1;", text)
    assert re.search(r"^ +\d+\.\d\d +[\d.]+ .s +1,000  work\+0x\w+ ", text, re.M)
    assert re.search(r"(call|bl) +getpid@plt$", text, re.M)
    assert re.search(r"\^ \S+ .*work\+0x\w+$", text, re.M)
    assert not has_control_characters(text)
    assert demo("annotate", "--stdio2", "-n", "-s", "work").stdout == text
    assert "demo.c" not in demo("annotate", "--no-source", "work").stdout


def test_without_a_symbol_it_lists_the_hottest(demo):
    hottest = demo.json("report", "--sort", "symbol", "--no-children", "-d", "demo")["rows"][0]
    assert demo.json("annotate", "-d", "demo")["symbol"] == hottest["symbol"]


def test_filters(demo):
    assert samples_by_line(demo.json("annotate", "--kind", "anon", "work")) == {10: 1000, 12: 250}
    assert "no samples" in failure(demo, "--kind", "shmem", "work")
    assert "no samples" in failure(demo, "-d", "libc.so.6", "work")


@on_x86
def test_both_syntaxes(demo):
    assert re.search(r"movb +\$0x1, \(%r", demo("annotate", "work").stdout)
    assert re.search(r"mov +byte ptr \[r.*\], 0x1", demo("annotate", "-M", "intel", "work").stdout)


def test_a_binary_without_a_recording(demo):
    recorded = demo.json("annotate", "work")
    (demo.folder / "pfprof.data").unlink()
    plain = demo.json("annotate", "-x", "demo", "work")
    assert plain["instructions"] == recorded["instructions"] and plain["events"] == []
    assert "Percent" not in demo("annotate", "-x", "demo", "work").stdout


@pytest.mark.parametrize("flags, pattern", [([], r"demo@0x\w+"), (["-x", "demo"], r"0x\w+")])
def test_two_functions_of_one_name(demo, flags, pattern):
    files = set()
    for candidate in re.findall(pattern, failure(demo, *flags, "twin")):
        first = demo.json("annotate", *flags, candidate)["instructions"][0]
        assert first["location"] == first["address"]
        files.add(first["source"]["path"].rsplit("/", 1)[1])
    assert files == {"demo.c", "other.c"}


def test_an_unknown_name_gets_candidates(demo):
    assert failure(demo, "wrok").endswith(" work")
    assert failure(demo, "-x", "demo", "wor").endswith(" work")
    assert "work" in failure(demo, "nothing_like_it")


def test_a_stripped_binary(pfprof):
    build(pfprof, "-no-pie")
    address = re.search(r"0*(\w+) T work", pfprof.execute("nm", "demo").stdout)[1]
    pfprof.execute("strip", "demo")
    pfprof.run("./demo")
    listing = pfprof.json("annotate", f"demo+0x{address}")
    assert listing["instructions"][0]["location"] == f"0x{address}"
    assert sorted(row["samples"] for row in listing["events"][0]["rows"]) == [250, 1000]
    plain = pfprof.json("annotate", "-x", "demo", f"demo+0x{address}")
    assert plain["instructions"] == listing["instructions"]


def test_a_rebuilt_binary_is_not_listed(demo):
    build(demo, "-O2")
    assert "is not here as it was recorded" in failure(demo, "work")


def test_a_cpp_function(pfprof):
    listing = pfprof.json("annotate", "-x", pfprof.bin / "mangled", "garden::Bed<int>::sow")
    assert listing["instructions"][0]["location"] == "garden::Bed<int>::sow+0x0"
    assert "write_pages" in [item["target"] for item in listing["instructions"]]


def test_a_kernel_from_its_vmlinux(pfprof):
    """Any ELF file will do as a kernel: what differs is that its places are addresses."""
    build(pfprof, "-no-pie")
    kernel = pfprof.json("annotate", "-k", "demo", "kernel:work")["instructions"]
    user = pfprof.json("annotate", "-x", "demo", "work")["instructions"]
    assert [item["location"] for item in kernel] == ["kernel:" + item["location"] for item in user]
    assert [(item["bytes"], item["source"]) for item in kernel] == [
        (item["bytes"], item["source"]) for item in user]


@pytest.mark.parametrize("arguments, status, cause", [
    (["--tui"], 2, "terminal"),
    (["-M", "motorola"], 2, "motorola"),
    (["f", "g"], 2, "one function"),
    (["-x", "/bin/sh"], 2, "name or address"),
    (["-x", "/bin/sh", "--kind", "anon", "f"], 2, "need a recording"),
    (["-x", "absent", "f"], 1, "No such file"),
    (["-x", "/bin/sh", "0xffffffff"], 1, "no function at 0xffffffff"),
])
def test_mistakes(pfprof, arguments, status, cause):
    assert cause in only_line(pfprof("annotate", *arguments, status=status).stderr)
