"""Source lines and inlined frames, held against addr2line."""

import re
import shutil

import pytest

SOURCE = """\
#include <sys/mman.h>
#define INLINE inline __attribute__((always_inline))
namespace space {
template <class T> struct pages {
    static INLINE void touch(volatile T *at) { *at = 1; }
};
namespace {
INLINE void local(char *at)
{
    pages<char>::touch(at);
}
}
}
__attribute__((noinline)) void work(char *at)
{
    space::local(at);
}
static INLINE void call(char *at)
{
    work(at);
}
int main()
{
    call((char *)mmap(0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return 0;
}
"""
PLANTED = [
    ("space::pages<char>::touch", 5), ("space::(anonymous namespace)::local", 10), ("work", 16),
    ("call", 20), ("main", 24),
]
SEPARATE = ("objcopy --only-keep-debug --compress-debug-sections demo demo.debug && strip demo && "
            "objcopy --add-gnu-debuglink=demo.debug demo")
BUILDS = {
    "dwarf5": ("g++", "g++ -O2 -gdwarf-5 demo.cc -o demo"),
    "dwarf4": ("g++", "g++ -O2 -gdwarf-4 demo.cc -o demo"),
    "lto": ("g++", "g++ -O2 -g -flto -fno-ipa-cp -fno-ipa-sra demo.cc -o demo"),
    "no-aranges": ("clang++", "clang++ -O2 -g demo.cc -o demo"),
    "separate": ("g++", f"g++ -O2 -g demo.cc -o demo && {SEPARATE}"),
    "dwz": ("dwz", "g++ -O2 -g demo.cc -o demo && cp demo twin && dwz -m shared demo twin"),
}


def record(pfprof, build):
    pfprof.write("demo.cc", SOURCE)
    pfprof.execute("sh", "-c", build)
    return pfprof.run("./demo")


def planted_entries(recording):
    """(offset, function, line) for each entry of the planted fault's chain, up to main."""
    samples = recording.text("script", "-F", "ip,sym,srcline").split("\n\n")
    (chain,) = [sample for sample in samples if "touch\n" in sample and "demo.cc" in sample]
    found = re.findall(r"\t *(\w+) (.*)\n  demo.cc:(\d+)", chain)
    return [(offset, function, int(line)) for offset, function, line in found]


@pytest.mark.parametrize("name", BUILDS)
def test_inlined_frames_have_qualified_names_and_lines(pfprof, name):
    tool, build = BUILDS[name]
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    entries = planted_entries(record(pfprof, build))
    assert [(function, line) for _, function, line in entries] == PLANTED


def test_lines_are_those_of_addr2line(pfprof):
    entries = planted_entries(record(pfprof, BUILDS["dwarf5"][1]))
    offsets = dict.fromkeys(offset for offset, _, _ in entries)
    theirs = pfprof.execute("addr2line", "-i", "-e", "demo", *offsets).stdout
    assert [line for _, _, line in entries] == [int(n) for n in re.findall(r"cc:(\d+)", theirs)]
    assert len(entries) == len(PLANTED)


def test_a_rebuilt_binary_gives_no_lines(pfprof):
    record(pfprof, BUILDS["dwarf5"][1])
    pfprof.execute("g++", "-O0", "-g", "demo.cc", "-o", "demo")
    result = pfprof("script", "-i", "pfprof.data", "-F", "+srcline")
    assert " work+0x" in result.stdout
    assert "demo.cc" not in result.stdout
    assert "/demo" in result.stderr
