"""The message indexes in Confluent's header pick the type."""

import base64

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

PROTO = """syntax = "proto3"; package shop;
message Order { string id = 1; int32 count = 2; }
message Refund {
  string id = 1; int32 amount = 2; map<string, string> tags = 3;
  message Line { string id = 1; int32 share = 2; }
}
"""
BODY = b"\x0a\x02o1\x10\x05"


def type_of(data, folder, **options):
    (folder / "shop.proto").write_text(PROTO)
    found = Document(Rope(data), Options(Registry.load([folder / "shop.proto"]), **options)).message_type
    return found and found.full_name


@pytest.mark.parametrize(
    ("indexes", "name"),
    [("00", "Order"), ("0202", "Refund"), ("040202", "Refund.Line"), ("040200", "Refund.Line")],
)
def test_the_indexes_pick_the_type(indexes, name, tmp_path):
    record = bytes.fromhex("0000000001" + indexes) + BODY
    assert type_of(record, tmp_path) == f"shop.{name}"
    assert type_of(record, tmp_path, layers=["confluent"]) == f"shop.{name}"
    assert type_of((base64.b64encode(record) + b"\n") * 2, tmp_path) == f"shop.{name}"


def test_the_user_has_the_last_word(tmp_path):
    record = bytes.fromhex("00000000010202") + BODY
    assert type_of(record, tmp_path, type_name="Order") == "shop.Order"
    assert type_of(record, tmp_path, raw=True) is None
