"""A MessageSet, and a message in very many parts, read and edit as Google's runtime has them."""

import json

import pytest

from protoloupe.tree import message_node, snapshot
from tests.kitchen import delimited, varint
from tests.support import KITCHEN_PROTOS, oracle_class

SCHEMA = """
syntax = "proto2";
package sets;
message Set { option message_set_wire_format = true; extensions 4 to max; }
message Item { optional int32 x = 1; optional string s = 2; extend Set { optional Item item = 100; } }
message Other { optional int32 y = 1; extend Set { optional Other other = 70000; } }
message Outer { optional Set set = 1; }
"""
ITEM = "(sets.Item.item)"
ENCODINGS = {
    "plain": "0b 1064 1a020805 0c",
    "payload first": "0b 1a020805 1064 0c",
    "a later item replaces": "0b 1064 1a03120161 0c  0b 1064 1a020805 0c",
    "the first payload of an item wins": "0b 1064 1a020805 1a020806 0c",
    "beside an unknown item": "0b 1063 1a020809 0c  0b 1064 1a020805 0c",
    "beside an item with no payload": "0b 1064 1a020805 0c  0b 10f0a204 0c",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    (folder / "sets.proto").write_text(SCHEMA)
    return folder


def google_reads(folder, data):
    message = oracle_class("sets.Set", folder).FromString(data)
    return {field.full_name: str(value) for field, value in message.ListFields()}


@pytest.mark.parametrize("encoding", ENCODINGS.values(), ids=ENCODINGS)
def test_a_message_set_reads_alike_in_every_command(cli, folder, tmp_path, encoding):
    data, options = bytes.fromhex(encoding), ("-s", folder, "-t", "sets.Set", "--container", "none")
    expected = google_reads(folder, data)
    assert "x: 5" in expected["sets.Item.item"]
    assert cli("get", data, f"{ITEM}.x", *options).out == "5\n"
    assert json.loads(cli("convert", data, "--to", "json", "--lossy", *options).out).keys() == {
        f"[{name}]" for name in expected
    }
    assert cli("get", data, f"{ITEM}.s", *options).out == "\n"
    assert "s:" not in cli("convert", data, "--to", "text", *options).out
    assert ITEM in cli("show", data, *options).out
    assert f"{ITEM}.x" in cli("find", data, "5", *options).out
    assert f"{ITEM}.x" in cli("sizes", data, *options).out
    assert cli("check", data, *options).status == 0

    assert cli("set", data, f"{ITEM}.x", "300", "-o", "out", *options).status == 0
    edited = (tmp_path / "out").read_bytes()
    assert len(edited) == len(data) + 1
    assert google_reads(folder, edited) == {"sets.Item.item": expected["sets.Item.item"].replace("5", "300")}
    assert cli("delete", data, ITEM, "-o", "out", *options).status == 0
    assert google_reads(folder, (tmp_path / "out").read_bytes()) == {}


def test_a_new_extension_is_written_as_an_item(cli, folder, tmp_path):
    cli("set", b"", "set.(sets.Other.other).y", "7", "-o", "out", "-s", folder, "-t", "sets.Outer")
    expected = oracle_class("sets.Outer", folder)()
    expected.set.Extensions[expected.DESCRIPTOR.file.pool.FindExtensionByName("sets.Other.other")].y = 7
    assert (tmp_path / "out").read_bytes() == expected.SerializeToString()


def test_numbers_still_reach_into_an_item(cli, folder):
    assert cli("get", bytes.fromhex(ENCODINGS["plain"]), "1.2", "-s", folder, "-t", "sets.Set").out == "100\n"


def test_damage_inside_a_nested_item_is_found(cli, folder):
    data = delimited(1, bytes.fromhex("0b 1064 1a020f05 0c"))
    outcome = cli("check", data, "-s", folder, "-t", "sets.Outer", "--container", "none")
    assert outcome.status == 1
    assert ITEM in outcome.out


def split(count):
    return delimited(3, b"\x08\x05") + b"".join(delimited(3, b"\x60" + varint(n)) for n in range(1, count))


TWO = ("-s", KITCHEN_PROTOS, "-t", "kitchen.Two", "--container", "none")


def test_every_part_of_a_message_counts(cli):
    data = split(10_001)
    expected = oracle_class("kitchen.Two").FromString(data).child
    assert cli("get", data, "child.id", *TWO).out == f"{expected.id}\n" == "5\n"
    assert cli("get", data, "child.big", *TWO).out == f"{expected.big}\n"


@pytest.mark.parametrize("path", ["child", "child.id"])
def test_past_the_limit_of_parts_no_value_is_given(cli, monkeypatch, tmp_path, path):
    for module in (message_node, snapshot):
        monkeypatch.setattr(module, "MAX_MERGED_PARTS", 10)
    data = split(6) + b"\x08\x01" + split(5)
    outcome = cli("get", data, path, *TWO)
    assert (outcome.status, outcome.out) == (2, "")
    assert "11 parts" in outcome.err
    assert cli("delete", data, "child", "-o", "out", *TWO).status == 0
    assert (tmp_path / "out").read_bytes() == b"\x08\x01"
