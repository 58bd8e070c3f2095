"""A record on each line, and lists of decimal bytes."""

import base64
import codecs
import gzip

import pytest
from google.protobuf.wrappers_pb2 import BytesValue, StringValue

from protoloupe.analysis.search import SearchQuery, find
from protoloupe.document.document import Document, Options
from protoloupe.editing.validation import find_problems
from protoloupe.errors import EditError, FormatError
from protoloupe.storage.rope import Rope

SPELLINGS = {
    "base64": ("base64", lambda data: base64.b64encode(data).decode()),
    "hex": ("hex", bytes.hex),
    "spaced hex": ("hex", lambda data: data.hex(" ").upper()),
    "decimal": ("decimal", lambda data: str(list(data))),
    "go": ("decimal", lambda data: str(list(data)).replace(",", "")),
}
LAYOUTS = {
    "plain": lambda lines: "".join(f"{line}\n" for line in lines).encode(),
    "no last newline": lambda lines: "\n".join(lines).encode(),
    "crlf and bom": lambda lines: "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig"),
    "blank lines": lambda lines: "".join(f"\n  {line} \n \n" for line in lines).encode(),
    "utf-16": lambda lines: codecs.BOM_UTF16_LE + "".join(f"{line}\r\n" for line in lines).encode("utf-16-le"),
}


def message(text):
    return StringValue(value=text).SerializeToString()


def opened(data, layers=None, type_name="google.protobuf.StringValue"):
    return Document(Rope(data), Options(type_name=type_name, raw=not type_name, layers=layers))


def file_of(spelling, layout, *texts):
    return LAYOUTS[layout]([SPELLINGS[spelling][1](message(text)) for text in texts])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_edit_changes_one_line(spelling, layout):
    data = file_of(spelling, layout, "aaaa", "bbbb", "cc")
    assert opened(data, type_name=None).layers == ("lines", SPELLINGS[spelling][0])
    document = opened(data)
    assert not list(find_problems(document.snapshot))
    document.set("[1].value", "long" * 40)
    assert document.to_rope().read() == file_of(spelling, layout, "aaaa", "long" * 40, "cc")


@pytest.mark.parametrize("layout", ["plain", "crlf and bom", "utf-16"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_lines_are_deleted_and_added_in_the_habits_of_the_file(spelling, layout):
    document = opened(file_of(spelling, layout, "aaaa", "bbbb"))
    document.delete("[0]")
    document.set("[+].value", "new")
    assert document.to_rope().read() == file_of(spelling, layout, "bbbb", "new")


def test_a_short_line_follows_the_alphabet_of_the_others():
    def spelled(*values):
        encoded = (base64.urlsafe_b64encode(BytesValue(value=value).SerializeToString()) for value in values)
        return b"".join(line.rstrip(b"=") + b"\n" for line in encoded)

    document = opened(spelled(b"aaaa", b"\xff" * 5, b"b"), type_name="google.protobuf.BytesValue")
    document.set("[0].value", "ff" * 6)
    assert document.to_rope().read() == spelled(b"\xff" * 6, b"\xff" * 5, b"b")


@pytest.mark.parametrize("width", [20, 60, 64, 76])
@pytest.mark.parametrize("spelling", ["base64", "hex"])
def test_wrapped_text_stays_one_message(spelling, width):
    text = SPELLINGS[spelling][1](message("some text " * 30))
    data = "".join(text[at : at + width] + "\n" for at in range(0, len(text), width)).encode()
    assert opened(data).layers == (spelling,)


def test_wrapped_text_stays_one_message_where_most_lines_happen_to_be_whole():
    whole = message("x" * 55) * 9
    assert opened(base64.encodebytes(whole + message("y" * 112) + whole)).layers == ("base64",)


def test_a_list_in_source_code_stays_one_message():
    assert opened(b"{0x0a, 0x01, 0x61,\n 0x0a, 0x01, 0x62}\n").layers == ("hex",)


@pytest.mark.parametrize("bad", [b"not a record!", b"CgRh", b"////////"])
def test_a_bad_line_is_reported_and_kept(bad):
    document = opened(b"CgRhYWFh\n" + bad + b"\nCgRiYmJi\nCgRiYmJi\n")
    assert document.layers == ("lines", "base64")
    assert all(problem.path.startswith("[1]") for problem in find_problems(document.snapshot))
    assert next(find_problems(document.snapshot)).is_damage
    document.set("[0].value", "bbbb")
    assert document.to_rope().read() == b"CgRiYmJi\n" + bad + b"\nCgRiYmJi\nCgRiYmJi\n"


@pytest.mark.parametrize("last", [b"CgRi", b"bad line!"])
def test_a_bad_last_line_does_not_make_one_message(last):
    assert opened(b"CgRhYWFh\nCgRiYmJi\n" + last).layers == ("lines", "base64")


@pytest.mark.parametrize(("text", "layer"), [(b"[8, 42]\n[8, 43]\n", "decimal"), (b"8,42\n8,43\n", "hex")])
def test_lines_that_may_be_hex_or_decimal(text, layer):
    stack = opened(text, type_name=None).snapshot.stack
    assert stack.layers == ("lines", layer)
    assert stack.doubt.startswith(f"the numbers were read as {layer}")


def test_check_and_find_miss_nothing_among_many_lines():
    lines = [base64.b64encode(message(f"name{number}")) for number in range(20_000)]
    lines[9000], lines[15_000] = base64.b64encode(b"\x0a\x01\xff"), b'"%s"' % lines[15_000]
    document = opened(b"\n".join(lines))
    assert [problem.path for problem in find_problems(document.snapshot)] == ["[9000].value"]
    found = [match.node.path for match in find(document.root, SearchQuery("name1500"))]
    assert found == [f"[{number}].value" for number in (1500, *range(15_000, 15_010))]


def test_a_record_cannot_become_a_blank_line():
    with pytest.raises(EditError, match="blank line"):
        opened(b"CgRhYWFh\nCgRiYmJi\n").delete("[0].value")


def test_compressed_records_are_detected():
    data = b"".join(base64.b64encode(gzip.compress(message(text))) + b"\n" for text in ("a", "b"))
    assert opened(data).layers == ("lines", "base64", "gzip")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_line_of_many_blocks_is_found(layout):
    texts = [str(number) * (30_000 if number == 7000 else 1) for number in range(12_000)]
    document = opened(file_of("base64", layout, *texts))
    assert len(document.root.rows()) == len(texts)
    for index in (*range(0, 12_000, 499), 6999, 7000, 7001, 11_999):
        assert document.node(f"[{index}].value").value == texts[index]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[8, 42]", "[8, 172, 2]"),
        ("[8 150 1]\n", "[8 172 2]\n"),
        ("[8, -106, 1]", "[8, -84, 2]"),
        ("[]byte{8, 150, 1}", "[]byte{8, 172, 2}"),
        ("\ufeff[ 8,150,1 ]\r\n", "\ufeff[ 8,172,2 ]\r\n"),
        ("[\n  8,\n  150,\n  1\n]\n", "[\n  8,\n  172,\n  2\n]\n"),
        ("8,150,1", "8,172,2"),
    ],
)
def test_decimal_is_saved_in_its_notation(before, after):
    assert opened(before.encode(), type_name=None).layers == ("decimal",)
    document = opened(before.encode(), type_name="google.protobuf.Int32Value")
    assert document.node("value").value == (42 if "42" in before else 150)
    document.set("value", "300")
    assert document.to_rope().read().decode() == after


@pytest.mark.parametrize(
    ("text", "layer", "is_ambiguous"),
    [
        ("[8, 42]", "decimal", True),
        ("8,42", "hex", True),
        ("8,96,1", "hex", False),
        ("[08, 42]", "hex", False),
        ("[8, 96, 1]", "hex", True),
        ("[8, 150, 1]", "decimal", False),
    ],
)
def test_hex_or_decimal(text, layer, is_ambiguous):
    stack = opened(text.encode(), type_name=None).snapshot.stack
    assert (stack.layers, bool(stack.doubt)) == ((layer,), is_ambiguous)


def test_a_number_that_is_no_byte_is_placed():
    with pytest.raises(FormatError, match="line 1, column 5, found '256'"):
        opened(b"[8, 256]", ["decimal"])
