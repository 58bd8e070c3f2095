"""Valid data that must not be taken for damage, and edits that must not make any."""

import json

import pytest

from tests.kitchen import delimited, oracle_type
from tests.support import KITCHEN_PROTOS

Three = oracle_type("kitchen.Three")
THREE = ("-s", KITCHEN_PROTOS, "-t", "Three")


def test_a_map_key_that_google_would_refuse_is_not_written(cli, tmp_path):
    status, _, error = cli("set", b"", "counts[\udcff]", "1", "-o", "out", *THREE)
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert "is not a key of counts: it is not UTF-8" in error


@pytest.mark.parametrize("payload", [b"\xff\xff", b"\x12\x05ab", b"not a message"])
def test_a_message_field_takes_only_a_message(cli, tmp_path, payload):
    status, _, error = cli("set", b"", "by_id[1]", "--from-file", "-", "-o", "out", *THREE, stdin=payload)
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert "this is no message" in error
    assert cli("set", b"", "blob", "--from-file", "-", "-o", "out", *THREE, stdin=payload).status == 0
    assert Three.FromString((tmp_path / "out").read_bytes()).blob == payload


def test_text_format_outlives_its_last_field(cli, tmp_path):
    assert cli("delete", b"# Settings\nid: 1\n", "id", "--in-place", *THREE).status == 0
    assert cli("check", "in.pb", *THREE).status == 0
    assert cli("set", "in.pb", "id", "2", "--in-place", *THREE) == (0, "", "")
    assert (tmp_path / "in.pb").read_bytes() == b"# Settings\nid: 2\n"


def test_hex_as_postgresql_prints_it(cli):
    assert cli("get", b"\\x089601\n", "1").out == "150\n"
    assert cli("set", "in.pb", "1", "300", "-o", "-").out == "\\x08ac02\n"
    assert cli("get", b"\\x08a", "1").out == "97\n"  # still an escaped string


def test_a_repair_leaves_osm_blocks_that_it_cannot_unpack(cli, tmp_path):
    blob = b"\x10\x02" + delimited(7, bytes.fromhex("28b52ffd2107021100000a00"))  # in zstd, with dictionary 7
    header = delimited(1, b"OSMData") + bytes([0x18, len(blob)])
    data = len(header).to_bytes(4, "big") + header + blob
    status, report, _ = cli("check", data)
    assert (status, "needs the dictionary" in report) == (0, True)
    assert cli("repair", data + b"\0\0", "--in-place").status == 0
    assert (tmp_path / "in.pb").read_bytes() == data


def test_an_edit_keeps_what_follows_base64_and_a_repair_drops_it(cli):
    assert cli("set", b"CAE=%\n", "1", "2", "--container", "base64", "-o", "-").out == "CAI=%\n"
    assert cli("repair", "in.pb", "--container", "base64", "-o", "-").out == "CAE="


def test_a_cut_off_line_of_json_is_not_called_plain_text(cli):
    status, report, _ = cli("check", b'{"id": 1}\n{"id": 2}\n{"id": 3', *THREE)
    assert status == 1
    assert "found the end of the text" in report
    assert "plain text" not in report


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_is_named(cli, encoding):
    assert "UTF-16 text with no byte order mark" in cli("check", '{"displayName": "x"}'.encode(encoding)).out


def test_a_name_that_a_conversion_loses_is_not_said_to_stay(cli):
    error = cli("convert", b"id: 1\nfuture: 2\n", "--to", "binary", *THREE).err
    assert error.endswith("line 2: kitchen.Three has no field future\n")


@pytest.mark.parametrize(("value", "status"), [(b"\x08\x00", 0), (b"\x08\x01", 1)])
def test_an_any_with_only_defaults_equals_an_empty_one(cli, tmp_path, value, status):
    message = Three()
    message.payload.Pack(Three())
    (tmp_path / "empty").write_bytes(message.SerializeToString())
    message.payload.value = value
    assert (Three.FromString(value) != Three()) == status
    assert cli("diff", "empty", message.SerializeToString(), *THREE).status == status
    assert cli("diff", "in.pb", "empty", *THREE).status == status


def test_a_type_that_is_loaded_twice_is_listed_once(cli):
    cli("schema", "--type", "onnx.ModelProto", "--out-dir", "own")
    cli("set", b"", "-t", "onnx.ModelProto", "ir_version", "9", "graph.node[+].op_type", "Add", "--in-place")
    found = json.loads(cli("identify", "in.pb", "--json", "-s", "own").out)
    assert [each["type"] for each in found["candidates"]].count("onnx.ModelProto") == 1


def test_get_says_what_lies_past_the_limit_of_nesting(cli):
    status, text, warning = cli("get", b"\x0b" * 1002 + b"\x0c" * 1002, "", "--raw")
    assert (status, text.count("<")) == (0, 1000)
    assert warning.endswith("a message nested deeper than the limit of 1,000 levels\n")
    assert len(warning) < 400


def test_damage_far_down_among_groups_is_found(cli):
    status, report, _ = cli("check", b"\x0b" * 300 + b"\x13\x1c" + b"\x0c" * 300, "--raw")
    assert status == 1
    assert "damage: offset 301 " in report
