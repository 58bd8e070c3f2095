"""`check --strict` fails on what the schema does not describe, and plain `check` does not."""

import pytest
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.editing import strict_check
from protoloupe.editing.strict_check import find_problems_strictly, is_mismatch
from protoloupe.editing.validation import find_problems
from tests.kitchen import delimited, document, varint
from tests.support import KITCHEN_PROTOS, oracle_class


def check(cli, data, name, *more):
    return cli("check", data, "-s", KITCHEN_PROTOS, "-t", f"kitchen.{name}", *more)


def packed_any(name, payload):
    return delimited(20, delimited(1, b"x/" + name) + delimited(2, payload))


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("Three", b"\x08\x01\xf8\x07\x01", "offset 2 (0x2), in 127: kitchen.Three has no field 127"),
        ("Three", delimited(9, delimited(8, delimited(99, b"\x08\x01"))), "in children[0].child.99: "),
        ("Three", b"\x0d\0\0\0\0", "id has the wire type"),
        ("Three", b"\x70\x07", "in mood: mood is 7, and kitchen.Mood has no such value"),
        ("Three", b"\x70" + varint(2**64 - 1), "mood is -1"),
        ("Three", b"\x70\x07\x70\x01", "mood is 7"),
        ("Three", delimited(3, b"\x0a\x01a\x10\x01\x18\x01"), "has no field 3"),
        ("Three", packed_any(b"kitchen.Three", b"\x70\x07"), "in payload.mood: "),
        ("Two", b"\x48\x07", "shade is 7"),
        ("Two", b"\x50\x07", "shades is 7"),
        ("Two", delimited(10, b"\x01\x02\x09"), "offset 4 (0x4)"),
        ("Two", delimited(10, b"\x01" * 400_000 + b"\x09"), "shades is 9"),
        ("Two", delimited(17, b"\x08\x01\x10\x07"), "value is 7"),
        ("Two", b"\x43\x28\x01\x44", "kitchen.Two.Box has no field 5"),
        ("Two", b"\xb0\x09\x01", "has no field 150"),
        ("Three", b"CAE=\ncAc=\n", "in [1].mood: "),
        ("Three", b"id: 1\nnope: 2\n", "nope"),
        ("Three", b"id: 1\nid: 2\n", "id"),
        ("Three", b"mood: GRUMPY\n", "GRUMPY"),
        ("Three", b"mood: 7\n", "mood is 7"),
        ("Three", b'{"id": 1, "nope": 2}', "nope"),
        ("Three", b'{"id": 1}\n{"nope": 2}\n', "nope"),
    ],
    ids=lambda each: repr(each[:24]),
)
def test_it_fails_where_plain_check_passes(cli, name, data, said):
    assert check(cli, data, name).status == 0
    status, out, _ = check(cli, data, name, "--strict")
    (line,) = out.splitlines()
    assert status == 1 and line.startswith("mismatch: ") and said in line


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("Three", b"\x08\x01\x08\x02\x70\x02\x50\x01" + delimited(10, b"\x01")),  # twice is sound in binary
        ("Three", packed_any(b"not.Loaded", b"\x70\x07")),
        ("Two", b"\xa0\x06\x01" + delimited(10, b"\x00\x81\x00") + delimited(21, b"")),
        ("Three", b"id: 1\nmood: CALM\ntags: 'a'\ntags: 'b'\n"),
    ],
)
def test_what_fits_passes(cli, name, data):
    assert check(cli, data, name, "--strict") == check(cli, data, name)
    assert check(cli, data, name).status == 0


def test_with_no_schema_it_warns(cli):
    status, _, err = cli("check", b"\x08\x01", "--raw", "--strict")
    assert status == 0 and "no schema" in err


@pytest.mark.parametrize(("record", "count"), [(b"\x70\x02", 0), (b"\x70\x07", 10), (b"\xf8\x07\x01", 10)])
def test_only_the_records_that_are_listed_become_nodes(monkeypatch, record, count):
    looks, look_at = [], strict_check._StrictChecker._look_at
    monkeypatch.setattr(
        strict_check._StrictChecker, "_look_at", lambda self, node: looks.append(node) or look_at(self, node)
    )
    stream = document((varint(len(record)) + record) * 5000, "kitchen.Three", ("delimited",))
    assert len(list(find_problems_strictly(stream.snapshot))) == count
    assert len(looks) <= 1 + 2 * count


def is_described(message):
    """By Google's runtime."""
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if field.message_type and not is_described(each):
                return False
            if field.enum_type and each not in field.enum_type.values_by_number:
                return False
    return not UnknownFieldSet(message)


NUMBERS = st.sampled_from([0, 1, 2, 1, 2, 3, 2**32 + 1, 2**64 - 1])
FIELDS = st.one_of(
    st.builds(lambda number, value: varint(number << 3) + varint(value), st.sampled_from([1, 2, 9, 10, 13]), NUMBERS),
    st.lists(NUMBERS).map(lambda values: delimited(10, b"".join(map(varint, values)))),
)
MESSAGES = st.recursive(
    FIELDS, lambda inner: st.lists(inner, max_size=3).map(lambda parts: delimited(16, b"".join(parts)))
)


@given(MESSAGES, st.integers(0, 3))
def test_it_agrees_with_google_and_keeps_what_plain_check_finds(data, cut):
    snapshot = document(data := data[: len(data) - cut], "kitchen.Two").snapshot
    problems = list(find_problems_strictly(snapshot))
    assert [each for each in problems if not is_mismatch(each)] == list(find_problems(snapshot))
    try:
        message = oracle_class("kitchen.Two").FromString(data)
    except DecodeError:
        return
    assert is_described(message) == (not problems)


def test_every_file_of_a_commit_is_checked_and_named(cli, tmp_path):
    texts = {"good.txtpb": "id: 1\n", "cut.txtpb": "child { id: 1\n", "typo.txtpb": "id: 1\nwrod: 'a'\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    options = "--strict", "-s", KITCHEN_PROTOS, "-t", "kitchen.Three"
    status, out, err = cli("check", *texts, *options)
    assert [line.split(": ")[:2] for line in out.splitlines()] == [["good.txtpb", "ok"], ["typo.txtpb", "mismatch"]]
    assert status == 2 and "cut.txtpb: line 2" in err
    assert cli("check", "typo.txtpb", "good.txtpb", *options).status == 1
    assert cli("check", "good.txtpb", "good.txtpb", *options).status == 0


def test_a_missing_schema_that_the_header_names_fails(cli):
    text = b"# proto-file: gone.proto\n# proto-message: Gate\nport: 1\nretrys: 3\n"
    assert (cli("check", text).status, cli("check", text, "--strict").status) == (0, 1)
