"""`list` shows the events that this machine has."""


def test_categories_and_patterns(as_each):
    assert "page-faults OR faults" in as_each("list", "sw").stdout
    events = as_each.json("list", "m??or-faults")["events"]
    assert [event["name"] for event in events] == ["minor-faults", "major-faults"]


def test_perfs_other_options_are_refused_by_name(pfprof):
    assert "--details" in pfprof("list", "--details", status=2).stderr
