import struct
import uuid
from datetime import UTC, datetime

import pytest
from google.protobuf.timestamp_pb2 import Timestamp
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError
from protoloupe.schema import catalogue
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree.meanings import likely_meaning, meaning, possible_meanings
from protoloupe.tree.meanings.times import format_time, parse_time
from protoloupe.tree.summaries.line import summary_line
from protoloupe.tree.summaries.parts import text_of
from tests.kitchen import delimited, document, varint

NOON, SHOWN = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()), "2026-03-01T12:00:00Z"
SINCE_1601, SINCE_2001 = NOON + 11_644_473_600, NOON - 978_307_200
AN_ID = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")


def number(value):
    return b"\x08" + varint(value)


@pytest.mark.parametrize(
    ("data", "kind", "text"),
    [
        (number(NOON), "unix_seconds", SHOWN),
        (number(NOON * 10**3), "unix_milliseconds", SHOWN),
        (number(NOON * 10**6), "unix_microseconds", SHOWN),
        (b"\x09" + struct.pack("<Q", NOON * 10**9), "unix_nanoseconds", SHOWN),
        (b"\x0d" + struct.pack("<I", NOON), "unix_seconds", SHOWN),
        (b"\x09" + struct.pack("<d", NOON + 0.25), "unix_seconds", "2026-03-01T12:00:00.250Z"),
        (b"\x09" + struct.pack("<d", SINCE_2001), "apple_seconds", SHOWN),
        (number(SINCE_1601 * 10**6), "chrome_microseconds", SHOWN),
        (number(SINCE_1601 * 10**7), "windows_ticks", SHOWN),
        (b"\x09" + struct.pack("<d", 48.85), "number", "48.85"),
        (b"\x0d" + struct.pack("<f", 100.5), "number", "100.5"),
        (number(2**64 - 2), "number", "-2"),
        (delimited(1, AN_ID.bytes), "uuid", str(AN_ID)),
        (delimited(1, bytes([192, 168, 0, 1])), "ip_address", "192.168.0.1"),
        (delimited(1, b'{"a":"x, y","b":[]}'), "json", '{\n  "a": "x, y",\n  "b": []\n}'),
    ],
)
def test_a_meaning_is_guessed_with_no_schema_and_reads_back(data, kind, text):
    node = document(data).node("1")
    found = likely_meaning(node)
    assert (found.kind.name, found.text) == (kind, text)
    assert found.encode(text) == node.payload.read() and possible_meanings(node)[0] == found


@pytest.mark.parametrize(
    "data", [number(0), number(500_000_000), delimited(1, b"[not json"), delimited(1, b"\xff" * 16)]
)
def test_most_values_mean_nothing_more(data):
    assert likely_meaning(document(data).node("1")) is None


def test_a_row_shows_a_uuid_or_an_address_that_also_parses_as_a_list_or_a_message():
    root = document(delimited(1, AN_ID.bytes) + delimited(2, bytes([192, 168, 0, 1]))).root
    assert [text_of(summary_line(row)) for row in root.rows()] == [str(AN_ID), "192.168.0.1"]


def test_with_a_schema_the_name_must_agree_and_a_stated_kind_wins(tmp_path, monkeypatch):
    names = ["user_id", "createdAt", "end_time", "start_time"]
    fields = "".join(f"int64 {name} = {at + 1};" for at, name in enumerate(names))
    (tmp_path / "a.proto").write_text(f'syntax = "proto3"; message M {{{fields}}}')
    monkeypatch.setattr(catalogue, "value_kind", {"M.end_time": "unix_milliseconds", "M.start_time": "number"}.get)
    data = b"".join(bytes([at + 1 << 3]) + varint(NOON) for at in range(4))
    root = Document(Rope(data), Options(Registry.load([tmp_path]), "M", layers=())).root
    found = [each and each.text for each in map(likely_meaning, root.rows())]
    assert found == [None, SHOWN, "1970-01-21T12:19:26.400Z", None]


def test_every_kind_that_the_catalogue_states_exists():
    registry = Registry.load([])
    for format in catalogue.formats():
        for name, kind in format.keys.kinds.items():
            message, _, field = name.rpartition(".")
            assert meaning._stated_kind(meaning.FieldInfo.of(registry.find_message(message).fields_by_name[field])), (
                kind
            )


@given(st.integers(-62_135_596_800 * 10**9, 253_402_300_800 * 10**9 - 1))
def test_times_are_spelled_as_googles_timestamp_spells_them(nanos):
    oracle = Timestamp()
    oracle.FromNanoseconds(nanos)
    assert format_time(nanos) == oracle.ToJsonString() and parse_time(oracle.ToJsonString()) == nanos


@pytest.mark.parametrize("text", [" 2026-03-01 12:00 ", "2026-03-01t12:00:00z", "2026-03-01 13:30:00 +0130", str(NOON)])
def test_a_time_is_typed_in_any_usual_way(text):
    assert likely_meaning(document(number(NOON)).node("1")).encode(text) == varint(NOON)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/01/2026", "ISO"),
        ("2026-02-30", "day .*range"),
        ("2026-03-01 12:00:00.5", "fraction"),
        ("1969-01-01", "fit"),
    ],
)
def test_a_time_that_does_not_fit_says_why(text, cause):
    with pytest.raises(EditError, match=cause):
        likely_meaning(document(number(NOON)).node("1")).encode(text)
