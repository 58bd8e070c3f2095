"""Work follows what is looked at. These tests count bytes read, not seconds."""

import pytest

from protoloupe import progress
from protoloupe.document.document import Document, Options
from protoloupe.editing.validation import find_problems
from protoloupe.errors import LimitError
from protoloupe.index.scanners import WINDOW
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import MemorySource
from tests import kitchen
from tests.kitchen import delimited, varint


class CountingSource(MemorySource):
    bytes_read = 0

    def read(self, start, end):
        self.bytes_read += end - start
        return super().read(start, end)


def counted(data, layers=()):
    source = CountingSource(data)
    return Document(Rope(source), Options(kitchen.registry(), "Three", layers=layers)), source


RECORD = b"\x08\x01" + delimited(2, b"x" * 2000)


@pytest.mark.parametrize(
    ("data", "layers", "path"),
    [
        (delimited(8, delimited(9, RECORD) * 5000), (), "child.children[2500].id"),
        ((varint(len(RECORD)) + RECORD) * 5000, ("delimited",), "[2500].id"),
    ],
    ids=["repeated", "stream"],
)
def test_an_edit_and_its_undo_shift_the_index(data, layers, path):
    document, source = counted(data, layers)
    assert document.node(path).value == 1
    source.bytes_read = 0
    document.set(path, "300")
    assert document.node(path).value == 300
    assert document.node(path.replace("2500", "-1")).value == 1
    document.undo()
    assert document.node(path).value == 1
    assert source.bytes_read < len(data) / 3


def test_a_long_packed_list_is_edited_in_place():
    values = varint(600) * 3 * WINDOW
    document, _ = counted(delimited(10, values))
    document.set("deltas[-1]", "1")
    assert len(document.node("deltas").elements) == 3 * WINDOW
    assert kitchen.saved(document) == delimited(10, values[:-2] + b"\x02")


def test_a_sparse_file_opens_at_once_and_is_edited_past_4_gib(tmp_path):
    path, size = tmp_path / "sparse", 5 << 30
    with path.open("wb") as file:
        file.write(varint(13 << 3 | 2) + varint(size))
        file.seek(size, 1)
        file.write(b"\x08\x01")
    document = Document.open(path, Options(kitchen.registry(), "Three"))
    document.set("id", "300")
    edited = document.to_rope()
    assert (edited.size, edited.read(edited.size - 4)) == (size + 9, b"\0\x08\xac\x02")
    assert ["2 GiB" in problem.message for problem in find_problems(document.snapshot)] == [True]


def test_indexing_that_is_interrupted_goes_on_where_it_stopped():
    document, source = counted(delimited(9, RECORD) * 2000)
    source.bytes_read = interruptions = 0

    def interrupt(activity, done, total):
        raise progress.Interrupted

    while True:
        try:
            with progress.watching(interrupt):
                assert len(document.node("children").elements) == 2000
            break
        except progress.Interrupted:
            interruptions += 1
    assert interruptions > 10
    assert source.bytes_read < 1.2 * source.size


def nested(depth):
    data = b"\x08\x01"
    for _ in range(depth):
        data = delimited(8, data)
    return kitchen.document(data, "Three")


def test_150_levels_are_browsed_with_a_note():
    document = nested(150)
    document.set("child." * 150 + "id", "300")
    assert document.node("child." * 150 + "id").value == 300
    [note] = find_problems(document.snapshot)
    assert (note.is_damage, "100 levels" in note.message) == (False, True)


def test_100_levels_need_no_note():
    assert not list(find_problems(nested(100).snapshot))


def test_5000_levels_name_the_limit():
    document = nested(5000)
    assert "limit of 1,000" in list(find_problems(document.snapshot))[-1].message
    document.set("child." * 1000 + "flag", "true")
    assert document.node("child." * 1000 + "flag").value is True
    with pytest.raises(LimitError, match="1,000"):
        document.node("child." * 5000 + "id")
