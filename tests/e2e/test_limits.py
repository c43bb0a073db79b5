"""Small files that ask for a great deal are refused."""

import struct

import pytest

from harness import only_line

ATTRIBUTES = struct.pack("<II56x", 1, 64)  # cpu-clock
PIPE_HEADER = b"PERFILE2" + struct.pack("<Q", 16)
COMPRESSED = 81


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def too_many_events():
    return PIPE_HEADER + record(64, ATTRIBUTES) * 16385


def events_that_share_their_ids():
    """Each of them claims the whole table as its list."""
    size = 16000 * 80
    header = b"PERFILE2" + struct.pack("<8Q32x", 104, 80, 104, size, 104 + size, 8, 0, 0)
    return header + (ATTRIBUTES + struct.pack("<QQ", 104, size)) * 16000 + record(68, b"")


def compression_bomb():
    """A zstd frame (RFC 8878) whose blocks each repeat one 8-byte record 8,192 times."""
    def block(kind, body):
        return (len(body) << 3 | kind << 1).to_bytes(3, "little") + body

    # 8 literals, then one match of 65,528 bytes at offset 8. All three codes are in RLE mode.
    bits = 1 << 18 | 3 << 15 | 65528 - 32771
    repeats = b"\x40" + record(5, b"") + bytes([1, 0x54, 8, 3, 51]) + bits.to_bytes(3, "little")
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + block(2, repeats) * 3200
    return PIPE_HEADER + record(64, ATTRIBUTES) + record(COMPRESSED, frame)


@pytest.mark.parametrize("make, limit", [
    (too_many_events, "16384 events"), (events_that_share_their_ids, "4194304 event ids"),
    (compression_bomb, "256 MiB")])
def test_perf_data_past_a_limit(pfprof, make, limit):
    (pfprof.folder / "perf.data").write_bytes(make())
    (pfprof.folder / "perf.data").chmod(0o644)
    assert limit in only_line(pfprof("summary", "-i", "perf.data", status=1).stderr)
