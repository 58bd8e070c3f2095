"""Base64 and hex."""

import base64
import shutil
import subprocess

import pytest
from google.protobuf import text_encoding
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

OLD = b"\x08\x96\x01\x12\x0cab cd 12 ef \xfb\xff\xbe\"'\\" + bytes(range(60))
NEW = b"\x0a\x21" + bytes(range(200, 256)) + b"0123  beef |>" * 5 + b"\xff"


def unwrap(text, name, encoding="utf-8"):
    return registry.find(name)[0].unwrap(Rope(text.encode(encoding)), Context(Registry(), max_unpacked=1 << 20))


def lines(text, width, end):
    return "".join(text[start : start + width] + end for start in range(0, len(text), width))


WRITERS = [
    ("base64", "standard alphabet", lambda data: base64.b64encode(data).decode()),
    ("base64", "URL-safe, no padding", lambda data: base64.urlsafe_b64encode(data).decode().rstrip("=")),
    ("base64", "standard alphabet", lambda data: f' "{base64.b64encode(data).decode()}"\n'),
    ("base64", "standard alphabet, 76 characters a line", lambda data: base64.encodebytes(data).decode()),
    ("base64", "standard alphabet, 30 characters a line", lambda d: lines(base64.b64encode(d).decode(), 30, "\r\n")),
    ("hex", "plain hex", bytes.hex),
    ("hex", "plain hex", lambda data: "\n" + lines(data.hex().upper(), 60, "\r\n")),
    ("hex", "plain hex", lambda data: data.hex(" ", -4)),
    ("hex", "0x notation", lambda data: "0x" + data.hex()),
    ("hex", "0x notation", lambda data: "{" + ", ".join(f"0x{byte:02X}" for byte in data) + "};\n"),
    ("hex", "separated hex bytes", lambda data: data.hex(":")),
    ("hex", "separated hex bytes", lambda data: data.hex("-").upper()),
    ("hex", "separated hex bytes", lambda data: ",".join(f"{byte:x}" for byte in data)),
    ("hex", "escaped string", lambda data: "".join(f"\\x{byte:02x}" for byte in data)),
    ("hex", "escaped string", lambda data: "b'" + repr(data + b"'\"")[2:-4] + "'\n"),
    ("hex", "escaped string", lambda data: '"' + text_encoding.CEscape(data, False).replace("\\'", "'") + '"'),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "note", "write"), WRITERS)
def test_a_save_keeps_the_notation(name, note, write, encoding):
    assert registry.find(name)[0].score(Rope(write(OLD).encode(encoding))) >= 0.6
    unwrapped = unwrap(write(OLD), name, encoding)
    assert (unwrapped.data.read(), unwrapped.note, list(unwrapped.problems)) == (OLD, note, [])
    assert unwrapped.repack(Rope(NEW)).read() == write(NEW).encode(encoding)


@pytest.mark.parametrize(("name", "note", "write"), [WRITERS[4], WRITERS[6], WRITERS[9]])
def test_text_longer_than_a_chunk(name, note, write):
    unwrapped = unwrap(write(OLD * 3000), name)
    assert unwrapped.data.read() == OLD * 3000
    assert unwrapped.repack(Rope(NEW * 2000)).read() == write(NEW * 2000).encode()


@pytest.mark.parametrize(("name", "note", "write"), WRITERS)
@given(st.binary(min_size=2, max_size=70))
def test_any_bytes_are_read_back(name, note, write, data):
    saved = unwrap(write(OLD), name).repack(Rope(data)).read().decode()
    assert unwrap(saved, name).data.read() == data


DUMPERS = ["xxd", "xxd -g1", "xxd -u -c 8", "xxd -g4", "hexdump -C", "hexdump", "od -tx1", "od -Ax -tx1z", "od -Ad -x"]


def dump(command, data):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command} is not installed")
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("command", DUMPERS)
@pytest.mark.parametrize("data", [OLD, OLD[:3], OLD[:16], OLD[:17], b"1234", b"ab cd ef", bytes(64) + OLD + bytes(99)])
def test_dumps_from_real_programs(command, data):
    unwrapped = unwrap(dump(command, data), "hex")
    assert (unwrapped.data.read(), list(unwrapped.problems)) == (data, [])
    assert "hex dump" in unwrapped.note
    assert unwrap(unwrapped.repack(Rope(NEW)).read().decode(), "hex").data.read() == NEW


@pytest.mark.parametrize("command", DUMPERS)
def test_a_saved_dump_is_what_the_program_would_write(command):
    saved = unwrap(dump(command, OLD), "hex").repack(Rope(NEW)).read().decode()
    assert [line.rstrip() for line in saved.splitlines()] == [line.rstrip() for line in dump(command, NEW).splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "08,96,01",
        "8 96 1",
        "0x08 0x96 0x01",
        "[0x8,\n 0x96,\n 0x1,\n]",
        "0896 01",
        "089\n601",
        r"\x08\x96\x01",
        r"\b\226\1",
        '"\\x08"\n  "\\x96\\x01";',
        "0000   08 96 01                                          ...",
        "00000000  08 96 01",
        "\t0x0000:  0896 01\r\n",
        "00000040: 0896 01                                  ...\n",
    ],
)
def test_hex_as_people_paste_it(text):
    assert unwrap(text, "hex").data.read() == b"\x08\x96\x01"


def test_a_c_string_never_lets_a_digit_join_an_escape():
    assert unwrap(r'"\x02hi"', "hex").repack(Rope(b"\x02abx")).read() == rb'"\x02\x61\x62x"'


def test_padded_runs_of_base64_read_as_one():
    assert unwrap("CAE=EAI=", "base64").data.read() == b"\x08\x01\x10\x02"


@pytest.mark.parametrize(
    ("name", "text", "data", "problem"),
    [
        ("base64", "CJYBC", b"\x08\x96\x01", "cut off"),
        ("base64", "CJYB*CJYB", b"\x08\x96\x01", "'*' at character 5"),
        ("hex", "0896010", b"\x08\x96\x01", "odd number of digits"),
        ("hex", "0000: 08 96\n0002: 01\n0020: 02", b"\x08\x96\x01\x02", "line 3"),
    ],
)
def test_damaged_text_gives_what_can_be_read(name, text, data, problem):
    unwrapped = unwrap(text, name)
    assert unwrapped.data.read() == data
    assert problem in unwrapped.problems[0].message


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("08 96\n0g", "line 2, column 2, found 'g'"),
        ("08, 150, 01", "'150' is not a byte"),
        (r"\x08\q", r"\\q at line 1, column 5"),
        (r'"\x08', "never closed"),
    ],
)
def test_bad_hex_says_where(text, error):
    with pytest.raises(FormatError, match=error):
        unwrap(text, "hex")


def test_a_save_keeps_what_follows_damage_in_base64():
    assert unwrap("CJYB\n*rest", "base64").repack(Rope(b"\x08\x01\x00")).read() == b"CAEA\n*rest"


def test_a_repeated_line_cannot_pass_the_limit():
    with pytest.raises(LimitError, match="max-unpacked"):
        unwrap("00000000  00 00  |..|\n*\nffffffffff\n", "hex")
