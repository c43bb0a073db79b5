"""Checks that each layer of the source includes only the layers below it."""

import re
import sys
from pathlib import Path

MAY_USE = {
    "base": set(),
    "kernel": {"base"},
    "binary": {"base"},
    "model": {"base", "binary"},
    "decode": {"base", "binary", "model"},
    "capture": {"base", "kernel", "binary", "model", "decode"},
    "formats": {"base", "model", "decode"},
    "analysis": {"base", "model"},
    "views": {"base", "binary", "model", "formats", "analysis"},
}
MAY_USE["cli"] = set(MAY_USE)

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def violations(source):
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer not in MAY_USE:
            yield f"{path}: {layer} is not a layer"
            continue
        forbidden = {"..", *MAY_USE} - MAY_USE[layer] - {layer}
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            include = INCLUDE.match(line)
            if include and include[1] in forbidden:
                yield f"{path}:{number}: {layer} may not include from {include[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
