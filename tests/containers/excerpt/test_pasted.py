"""Paste anything: each notation opens with no options, and is saved as its own printer would print the edit."""

import base64
import gzip
import json

import pytest

import protoloupe
from protoloupe.containers.protocols import Context
from protoloupe.detection.identify import identify
from protoloupe.errors import EditError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.containers.excerpt.pasted import CURL, NOTATIONS, b64, escaped
from tests.containers.excerpt.pasted import MESSAGE as OLD

NEW = b"\x0a\x0aMrs Hopper" + OLD[5:]


def first_field(document):
    return "[0].1" if "grpc" in document.layers else "1"


@pytest.mark.parametrize("name", NOTATIONS)
def test_a_notation_is_read_and_kept(name):
    write = NOTATIONS[name]
    document = protoloupe.from_bytes(f"{write(OLD)}\n".encode())
    assert document.get(first_field(document)) == "Ada"
    document.set(first_field(document), "Mrs Hopper")
    assert document.to_bytes().decode() == f"{write(NEW)}\n"


@pytest.mark.parametrize("name", ["URL", "log", "JSON", "cURL", "Java source"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_encoding_and_the_line_ends_are_kept(name, encoding):
    old, new = (f"{NOTATIONS[name](data)}\n".replace("\n", "\r\n").encode(encoding) for data in (OLD, NEW))
    document = protoloupe.from_bytes(old)
    document.set("1", "Mrs Hopper")
    assert document.to_bytes() == new


@pytest.mark.parametrize("name", [name for at, name in enumerate(NOTATIONS) if at % 3 == 0 and name != "cURL for cmd"])
def test_every_byte_value_survives(name):
    document = protoloupe.from_bytes(NOTATIONS[name](OLD).encode())
    path, value = first_field(document) + ":bytes", bytes(range(256))
    document.set(path, value)
    assert protoloupe.from_bytes(document.to_bytes()).get(path) == value


@pytest.mark.parametrize(
    ("old", "path", "value", "new"),
    [
        ("EgIQAg%3D%3D", "2.2", 300, "EgMQrAI%3D"),
        ("EgIQAg%3d%3d", "2.2", 300, "EgMQrAI%3d"),
        ("app://x?data=CAEQ%2B%2B8%2BGAc%3D", "3", 70000, "app://x?data=CAEQ%2B%2B8%2BGPCiBA%3D%3D"),
        ("app://x?data=CAEQ++8+GAc=", "3", 8, "app://x?data=CAEQ++8+GAg="),
        ("https://x/?m=%0A%05Ada+L", "1", "a b+c", "https://x/?m=%0A%05a+b%2Bc"),
        ("grpc-status-details-bin: CAMSA2JhZA", "2", "worst!", "grpc-status-details-bin: CAMSBndvcnN0IQ"),
        ("worker[3] len=3 payload=CJYB ok", "1", 1, "worker[3] len=3 payload=CAE= ok"),
        ('{"data": "089601"}', "1", 1, '{"data": "0801"}'),
        ("m = (b'\\n\\x03A'\n     b'da')", "1", "Bob", "m = (b'\\n\\x03Bob')"),
        ('"\\n\\u0003Ada\\u0010\x96\\u0001"', "2", 1, r'"\n\u0003Ada\u0010\u0001"'),
        ("Ok([8, 1])", "1", 150, "Ok([8, 150, 1])"),
        ("10:08:01 len 45 0a 03 41 64 61", "1", "B", "10:08:01 len 45 0a 01 42"),
        ("0x7f10:\t0x08\t0x01\n", "1", 150, "0x7f10:\t0x08\t0x96\t0x01\n"),
        (r'b"\n\x03\012"', "1:bytes", b"\0" + b"13", r'b"\n\x03\x0013"'),
        (r'"\n\x05Jos\u00e9\x10\x01"', "2", 2, r'"\n\x05Jos\xc3\xa9\x10\x02"'),
    ],
)
def test_an_edit(old, path, value, new):
    document = protoloupe.from_bytes(old.encode())
    document.set(path, value)
    assert document.to_bytes().decode() == new


def test_a_url_in_a_field():
    document = protoloupe.from_bytes(b"\x0a\x0cEgIQAg%3D%3D\x12\x21app://x?data=CAEQ%2B%2B8%2BGAc%3D")
    document.set("1.2.2", 300)
    document.set("2.1", 300)
    assert document.to_bytes() == b"\x0a\x0aEgMQrAI%3D\x12\x19app://x?data=CKwCEPvvPhgH"


@pytest.mark.parametrize("line_break", ["\n    ", "&#13;\n", "\\n"])
def test_base64_that_is_wrapped_within_other_text(line_break):
    def xml(name):
        lines = base64.encodebytes(name + b"\x12\x7f" + bytes(range(127))).decode().split()
        return f"<reply>\n  <body>{line_break.join(lines)}</body>\n</reply>\n".encode()

    document = protoloupe.from_bytes(xml(OLD[:5]))
    document.set("1", "Mrs Hopper")
    assert document.to_bytes() == xml(NEW[:12])


@pytest.mark.parametrize("name", ["log", "xxd -i", "cURL by Firefox"])
def test_a_message_that_goes_on_past_the_part_that_is_searched(name):
    message = OLD + b"\x22\xd0\x86\x03" + b"\x01" * 50_000 + b"\x28\x07"
    assert protoloupe.from_bytes(NOTATIONS[name](message).encode()).get("5") == 7


def test_the_rest_of_a_long_text_is_searched_on_request():
    text = b"nothing here.\n" * 5000 + b"body=CgNBZGE=\n"
    assert not protoloupe.from_bytes(text).layers
    assert protoloupe.from_bytes(text, container="excerpt").get("1") == "Ada"


def test_a_message_that_has_shrunk_past_detection_is_saved_again(tmp_path):
    path = tmp_path / "log.txt"
    path.write_text("x CgNBZGEQAQ== and y CAMSA2JhZA==")
    document = protoloupe.open(path)
    document.delete("1")
    document.save()
    document.set("2", 7)
    document.save()
    assert path.read_text() == "x EAc= and y CAMSA2JhZA=="


def test_the_body_of_a_curl_command_goes_before_its_headers():
    command = CURL.replace("x-request-id:", f"cookie: s={b64(NEW)};") + f"$'{escaped(OLD)}'"
    assert protoloupe.from_bytes(command.encode()).get("1") == "Ada"


def test_a_buffer_that_was_printed_in_part_says_so():
    document = protoloupe.from_bytes(f"<Buffer {(OLD * 4)[:50].hex(' ')} ... 2 more bytes>".encode())
    assert "only the first 50 bytes were printed" in document.check()[0]


def test_an_edit_that_would_lose_the_place_is_not_saved():
    document = protoloupe.from_bytes(b"sent body=CgNBZGE= ok")
    document.delete("1")
    with pytest.raises(EditError, match="would not be found again"):
        document.to_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "On 2024-08-01 at 10:08:01 we had [1, 2, 3] and (8, 16) in EAST, paid in CHF.",
        json.dumps({"dims": [8, 1, 16, 3], "currency": "CAD", "logo": b64(gzip.compress(b"<svg/>" * 9))}),
        f'name: "n"\nlayer {{\n  config: "{b64(OLD)}"\n}}\n',
        json.dumps({"irVersion": "8", "producerName": "x", "docString": b64(OLD), "graph": {"name": "g"}}),
        "https://example.com/search?q=protocol+buffers&page=10",
    ],
)
def test_other_text_is_left_as_it_is(text):
    assert set(identify(Rope(text.encode()), Context(Registry())).stack.layers) <= {"text", "json"}
