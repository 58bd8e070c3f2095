import base64
import gzip

import pytest
from hypothesis import given, settings

from protoloupe.bulk.batches import Batch, Damaged, batches
from protoloupe.tree.list_nodes import ListNode, StreamNode
from tests.kitchen import delimited, document, every_node, typed_encodings, varint

RECORDS = [delimited(9, b"%d" % number * 9) for number in range(3000)]


def payloads(items, start=0, stop=None, **options):
    found = []
    for batch in batches(items, start, stop, **options):
        assert batch.first == start + len(found)
        found += map(batch.payload, range(batch.length))
    return found


def expected(items):
    if isinstance(items, StreamNode):
        return [element.payload.read() for element in items.elements]
    return [items.items[position].content.read() for position in items.counted]


@settings(max_examples=60, deadline=None)
@given(typed_encodings())
def test_every_list_gives_the_elements_of_the_tree(case):
    for type_name in (case[0], None):
        for node in every_node(document(case[1], type_name).snapshot.root):
            if isinstance(node, ListNode) and not node.damage:
                assert payloads(node) == expected(node)
                assert payloads(node, 1, 3) == expected(node)[1:3]


def grpc(index, record):
    packed = gzip.compress(record) if index % 1000 == 7 else record
    return bytes([packed is not record]) + len(packed).to_bytes(4, "big") + packed


@pytest.mark.parametrize(
    ("layers", "frame", "tail"),
    [
        (("delimited",), lambda index, record: varint(len(record)) + record, b""),
        (("grpc",), grpc, b"\x80\0\0\0\1x"),
        (("lines", "base64"), lambda index, record: base64.b64encode(record) + b"\r\n\n", b""),
    ],
)
def test_streams(layers, frame, tail):
    stream = document(b"".join(map(frame, range(3000), RECORDS)) + tail, None, layers).snapshot.root
    assert payloads(stream, size=1000) == RECORDS
    assert payloads(stream, 1500, 2990) == RECORDS[1500:2990]


def test_a_plain_batch_says_where_it_lies_and_shows_edits():
    opened = document(b"".join(delimited(1, each) + b"\x10\x01" for each in RECORDS))
    opened.set("1[2999].9", "new")
    *_, last = batches(opened.node("1[]"), size=1000)
    assert last.first > 0
    assert opened.to_rope().read(last.base, last.base + len(last.data)) == last.data
    assert last.payload(last.length - 1) == delimited(9, b"new")


def test_damage_is_reported():
    data = b"".join(varint(len(each)) + each for each in RECORDS[:3])
    sound, cut = batches(document(data[:-2], None, ("delimited",)).snapshot.root)
    assert isinstance(sound, Batch) and sound.length == 2
    assert isinstance(cut, Damaged) and cut.element_index == 2 and "cut off" in cut.cause
    *_, rest = batches(document(data + b"\xff" * 11, None, ("delimited",)).snapshot.root)
    assert rest.element_index is None
