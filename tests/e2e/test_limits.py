"""Small files that ask for too much."""

import struct

import pytest

from harness import only_line

ATTRIBUTES = struct.pack("<II56x", 1, 64)  # cpu-clock
PIPE_HEADER = b"PERFILE2" + struct.pack("<Q", 16)
COMPRESSED = 81


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def read(pfprof, data, *command, status=0):
    (pfprof.folder / "perf.data").write_bytes(data)
    (pfprof.folder / "perf.data").chmod(0o644)
    return pfprof(*command, "-i", "perf.data", status=status)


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
    assert limit in only_line(read(pfprof, make(), "summary", status=1).stderr)


def tracepoint_sample(how_to_print):
    """One sample, whose fields `zero`, `two` and `huge` hold what they say."""
    fields = [f"\tfield:int {name};\toffset:{4 * index};\tsize:4;\tsigned:0;\n"
              for index, name in enumerate(["common_type", "zero", "two", "huge"])]
    text = (f"name: a\nID: 7\nformat:\n{fields[0]}\n{''.join(fields[1:])}\n"
            f"print fmt: {how_to_print}\n").encode()
    formats = b"\0" + struct.pack("<2xI18xIQ", 4096, 1, len(text)) + text + bytes(4)
    attributes = struct.pack("<IIQQQ32x", 2, 64, 7, 1, 1 << 10)  # PERF_SAMPLE_RAW
    return (PIPE_HEADER + record(64, attributes) + record(66, struct.pack("<Q", len(formats)))
            + formats + record(9, struct.pack("<5I4x", 20, 7, 0, 2, 1 << 30)))


@pytest.mark.parametrize("how_to_print, expected", [
    ('"<%d>", REC->huge / 1024', "<1048576>"),
    ('"<%s>", __print_hex(REC->two, REC->two)', "<02 00>"),
    ('"%d", 1 + (int)(REC->two / REC->zero)', "two="),
    ('"%d", REC->two % 0', "two="),
    ('"%s", __print_hex(REC->two, REC->huge)', "two="),
    ('"%s", __print_array(REC->two, 99999999, 8)', "two=")])
def test_a_tracepoint_that_cannot_be_printed_shows_its_fields(pfprof, how_to_print, expected):
    assert expected in only_line(read(pfprof, tracepoint_sample(how_to_print), "script", "-F",
                                      "trace").stdout)
