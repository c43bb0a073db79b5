"""Kernel functions, from /proc/kcore."""


def test_a_function_lies_where_kallsyms_says(any_guest):
    listing = any_guest.json("annotate", "kernel:find_vma")
    lines = any_guest.sh("grep -A1 ' find_vma$' /proc/kallsyms").stdout.splitlines()
    start, end = (int(line.split()[0], 16) for line in lines)
    instructions = listing["instructions"]
    assert instructions[0]["location"] == "kernel:find_vma+0x0"
    assert int(instructions[0]["address"], 16) == start
    assert sum(len(item["bytes"]) // 2 for item in instructions) == end - start
    assert "mt_find" in [item["target"] for item in instructions]
    assert "(bad)" not in [item["text"] for item in instructions]


def test_samples_fall_on_instructions(new_guest):
    new_guest("record", "-e", "cpu-clock", "--", "storm", 1, 20000, 1)
    listing = new_guest.json("annotate", "-d", "[kernel.kallsyms]")
    (event,) = listing["events"]
    rows = new_guest.json("report", "--sort", "symbol", "--no-children")["rows"]
    (row,) = [row for row in rows if row["symbol"] == listing["symbol"]]
    assert sum(row["samples"] for row in event["rows"]) == row["samples"] > 0
    assert event["rows"][0]["location"].startswith(f"kernel:{listing['symbol']}+0x")


def test_an_ordinary_user_is_told_what_it_takes(new_guest):
    assert "root" in new_guest.as_user()("annotate", "kernel:find_vma", status=1).stderr
