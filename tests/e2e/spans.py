"""What the tests of `pfprof delta` share, on this machine and in guests."""

import json

RECORDING = "pfprof-delta.data"


def delta(pfprof, flags, *command, status=0):
    """Runs `pfprof delta FLAGS -- COMMAND`. The result has the JSON's spans too."""
    result = pfprof("delta", "--json=delta.json", *flags, "--", *command, status=status)
    result.spans = json.loads(pfprof.execute("cat", "delta.json").stdout)["spans"]
    return result


def counts(span):
    """Passes and unmatched starts."""
    assert span["lost"] == 0
    return span["count"], span["unmatched"]
