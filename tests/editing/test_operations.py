"""An edit keeps the file's habits, byte for byte."""

import csv

import pytest

from protoloupe.editing import clipboard
from protoloupe.editing.set_from_text import value_text
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from tests.kitchen import document, oracle_type, rebuilt, saved
from tests.support import SHARED, needs_shared


@pytest.mark.parametrize(
    ("type_name", "before", "path", "value", "after"),
    [
        pytest.param("Two", "1202 6869 0801", "id", "2", "1202 6869 0802", id="stays in its place"),
        pytest.param("Two", "12 8200 6869", "name", "abc", "12 8300 616263", id="padded length keeps its width"),
        pytest.param("Two", "12 8200 6869", "name", "a" * 16384, "12 808001" + "61" * 16384, id="padded length grows"),
        pytest.param("Two", "12 8001" + "61" * 128, "name", "a", "12 01 61", id="minimal length shrinks"),
        pytest.param("Two", "08 ffffffff0f", "id", "-1", "08 ffffffff0f", id="same value changes nothing"),
        pytest.param("Two", "5802", "flag", "true", "5802", id="same bool changes nothing"),
        pytest.param("Two", "35 0100a07f", "ratio", "nan", "35 0100a07f", id="same NaN changes nothing"),
        pytest.param("Two", "2001 2002", "packed[+]", "3", "2001 2002 2003", id="unpacked stays unpacked"),
        pytest.param("Two", "2a02 0204", "plain[+]", "3", "2a03 020406", id="packed stays packed"),
        pytest.param("Two", "0801", "packed[+]", "3", "0801 220103", id="a new list follows the schema"),
        pytest.param("Two", "2802 0801", "plain[+]", "2", "2802 2804 0801", id="after its last occurrence"),
        pytest.param("Two", "0801 5801 6001", "name", "a", "0801 120161 5801 6001", id="before a higher number"),
        pytest.param("Two", "0801 0802", "id", "3", "0801 0803", id="the effective occurrence"),
        pytest.param("Two", "0801 0f01", "flag", "true", "0801 5801 0f01", id="before damage"),
        pytest.param("Two", "1a0a 0801", "flag", "true", "5801 1a0a 0801", id="before a cut-off field"),
        pytest.param("Two", "1a0a 0801", "child.id", "300", "1a0b 08ac02", id="cut off stays cut off"),
        pytest.param("Two", "", "child.child.id", "1", "1a04 1a02 0801", id="parents are created"),
        pytest.param("Two", "43 0805 44", "box.width", "300", "43 08ac02 44", id="group"),
        pytest.param("Two", "0801", "(kitchen.extra)", "5", "0801 a00605", id="extension"),
        pytest.param("Three", "0801", "id", "0", "0800", id="a default is written in place"),
        pytest.param("Three", "", "id", "0", "", id="an implicit default is not added"),
        pytest.param("Three", "", "ratio", "-0.0", "25 00000080", id="negative zero is no default"),
        pytest.param("Three", "", "level", "0", "7800", id="an explicit default is added"),
        pytest.param("Three", "2801 320161", "number", "2", "2802", id="oneof"),
        pytest.param("Three", "3a020801 2801", "nested.flag", "true", "3a03 900101", id="a cleared member stays so"),
        pytest.param("Three", "1a05 1001 0a0161", 'counts["a"]', "2", "1a05 1002 0a0161", id="map value"),
        pytest.param("Three", "", 'counts["a"]', "0", "1a05 0a0161 1000", id="new map key"),
        pytest.param("Three", "", "created", "1970-01-01T00:00:05Z", "aa01 02 0805", id="timestamp"),
        pytest.param("Three", "5203 020406", "deltas", "[1, 5]", "5202 020a", id="a whole list"),
        pytest.param("Three", "4206 6801 0801 6802", "child", "id: 2\n13: 1\n13: 2", "4206 6801 0802 6802", id="text"),
        pytest.param(None, "0805", "1:sint64", "-4", "0807", id="zigzag reading"),
        pytest.param(None, "0805", "1:int64", "-2", "08 feffffffffffffffff01", id="signed reading"),
        pytest.param(None, "0b 1005 0c", "1.2", "6", "0b 1006 0c", id="unknown group"),
        pytest.param(None, "0a04 0102ac02", "1[0]:uint64[2]", "3", "0a03 010203", id="packed reading"),
        pytest.param(None, "0a02 6869", "1.13", "1", "0a02 6801", id="text read as a message"),
        pytest.param(None, "0a04 434a5942", "1.1", "151", "0a04 434a6342", id="through base64"),
        pytest.param(None, "0801", "2", "hi", "0801 1202 6869", id="a new string"),
        pytest.param(None, "0801", "2", "7", "0801 1007", id="a new number"),
        pytest.param(None, "0801", "5:float", "1", "0801 2d 0000803f", id="a new typed field"),
    ],
)
def test_set(type_name, before, path, value, after):
    doc = document(before, type_name)
    doc.set(path, value)
    assert saved(doc) == bytes.fromhex(after)
    assert doc.is_modified == (before != after)


@pytest.mark.parametrize(
    ("type_name", "before", "path", "after"),
    [
        pytest.param("Two", "0801 5801 0802", "id", "5801", id="no older occurrence comes back"),
        pytest.param("Two", "0801 5801 0802", "1[0]", "5801 0802", id="one occurrence"),
        pytest.param("Three", "2801 320161", "word", "", id="no older member comes back"),
        pytest.param("Three", "320161", "number", "320161", id="an absent member"),
        pytest.param("Three", "1a050a01611001 1a050a01611002", 'counts["a"]', "", id="no older entry comes back"),
        pytest.param("Two", "2202 0102", "packed[0]", "2201 02", id="packed element"),
        pytest.param("Two", "2201 01 0801", "packed[0]", "0801", id="an emptied run goes"),
        pytest.param("Two", "0803 1a0a 0801 1205", "child.!damage", "0803 1a02 0801", id="damage mends lengths"),
        pytest.param(None, "0807 0a", "!damage", "0807", id="stray newline"),
        pytest.param(None, "0b 0801", "1.!damage", "0b 0801 0c", id="an open group is closed"),
    ],
)
def test_delete(type_name, before, path, after):
    doc = document(before, type_name)
    doc.delete(path)
    assert saved(doc) == bytes.fromhex(after)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("id", "2147483648", "does not fit int32"),
        ("id", "1.5", "not a whole number"),
        ("big", "-1", "does not fit uint64"),
        ("ratio", "1e39", "too large"),
        ("weight", "1,5", "decimal mark"),
        ("shade", "7", "LIGHT, DARK"),
        ("flag", "maybe", "true or false"),
        ("blob", "abc", "hex digits"),
        ("children", "x", "is a list"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(path, value, cause):
    doc = document("0801", "Two")
    with pytest.raises(EditError, match=cause):
        doc.set(path, value)
    assert not doc.history.done


def test_copy_and_paste_keep_exact_bytes():
    doc = document("1a04 08818000 8201 02 0807", "Two")
    clip = Rope(clipboard.copy(doc.node("child")).to_bytes())
    assert doc.paste("children[0]", clip) == "children[1]"
    assert doc.paste("nested", clip) == "nested"
    assert saved(doc) == bytes.fromhex("1a04 08818000 8201 02 0807 8201 04 08818000 9a01 04 08818000")
    with pytest.raises(EditError, match="does not fit"):
        document("", "Three").paste("id", clip)


def test_a_scalar_pastes_into_the_same_field_of_another_message():
    doc = document("0807 1a00", "Two")
    assert doc.paste("child", Rope(clipboard.copy(doc.node("id")).to_bytes())) == "child.id"
    assert saved(doc) == bytes.fromhex("0807 1a02 0807")


def test_map_entries_are_renamed_and_duplicated():
    doc = document("1a05 0a0161 1001", "Three")
    assert doc.rename_key('counts["a"]', "b") == 'counts["b"]'
    assert doc.duplicate('counts["b"]') == 'counts["b 2"]'
    assert dict(oracle_type("kitchen.Three").FromString(saved(doc)).counts) == {"b": 1, "b 2": 1}
    with pytest.raises(EditError, match="already exists"):
        doc.rename_key('counts["b"]', "b 2")


def test_a_failed_transaction_changes_nothing():
    doc = document("0801", "Two")
    with pytest.raises(EditError), doc.transaction("Both"):
        doc.set("id", "2")
        doc.set("flag", "maybe")
    assert "".join(value_text(doc.node("id"))) == "1"
    assert not doc.is_modified


def _shared_encodings():
    table = SHARED / "cases" / "encodings.tsv"
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t") if table.exists() else ()
    return [pytest.param(row["type"], bytes.fromhex(row["hex"]), id=row["name"]) for row in rows]


@needs_shared
@pytest.mark.parametrize(("type_name", "data"), _shared_encodings())
def test_unusual_encodings_read_as_googles_and_survive_other_edits(type_name, data):
    folder = SHARED / "cases"
    oracle, doc = oracle_type(type_name, folder), document(data, type_name, folder=folder)
    if b"\xff\xfe" in data:  # Python cannot assign this string to a message
        assert doc.node("name").payload.read() == oracle.FromString(data).name
    else:  # compared as text, since a signalling NaN does not survive a Python float
        expected = oracle.FromString(data)
        expected.DiscardUnknownFields()
        assert str(rebuilt(doc.root, oracle())) == str(expected)
    for value, field in (("5", "b8 3e 05"), ("300", "b8 3e ac02")):
        doc.set("999:uint64", value)
        assert saved(doc) == data + bytes.fromhex(field)
