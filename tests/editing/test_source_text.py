"""Typing a text document's own text: what is saved, undone and recovered."""

import codecs
import gzip
import io
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.document.document import Document, Options
from protoloupe.document.journal import entries
from protoloupe.document.journal.restore import restore
from protoloupe.document.journal.writer import Journal
from protoloupe.editing.source_text import source_text
from protoloupe.notation.notes import TextError
from protoloupe.notation.patch.byte_diff import differences
from protoloupe.notation.patch.line_ends import with_line_ends_of, with_newlines
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec
from tests.support import KITCHEN_PROTOS

TEXT = b'# top\nid: 1  # why\nchild { id: 2 }\ntags: "a"\n'
COMMENTED = TEXT.replace(b"why", b"because")


@pytest.fixture(scope="module")
def registry():
    return Registry.load([KITCHEN_PROTOS])


@pytest.fixture
def opened(tmp_path, registry):
    def opened(data=TEXT, name="a.txtpb"):
        (tmp_path / name).write_bytes(data)
        return Document.open(tmp_path / name, Options(registry, "kitchen.Three"))

    return opened


def zipped(data):
    with zipfile.ZipFile(made := io.BytesIO(), "w") as archive:
        archive.writestr("a.txtpb", data)
    return made.getvalue()


def unzipped(data):
    return zipfile.ZipFile(io.BytesIO(data)).read("a.txtpb")


@pytest.mark.parametrize(("pack", "unpack"), [(bytes, bytes), (gzip.compress, gzip.decompress), (zipped, unzipped)])
def test_a_changed_comment_is_saved(opened, pack, unpack):
    document = opened(pack(TEXT))
    document.set_text(Rope(COMMENTED))
    assert document.is_modified
    document.save()
    assert unpack(document.file.path.read_bytes()) == COMMENTED
    document.undo(), document.save()
    assert unpack(document.file.path.read_bytes()) == TEXT


def test_typing_and_tree_edits_are_undone_redone_and_recovered_by_turns(opened, registry):
    document = opened()
    journal, texts = Journal(document), [TEXT]

    def check(expected):
        assert document.to_rope().read() == source_text(document.snapshot).read() == expected
        if document.is_modified:
            recovered = restore(entries.read_record(journal.file.read().entries), registry)
            assert recovered.to_rope().read() == expected

    for edit, old, new in (
        (lambda: document.set("id", "5"), b"id: 1", b"id: 5"),
        (None, b"why", b"because"),
        (lambda: document.set("child.id", "7"), b"id: 2", b"id: 7"),
        (document.save, b"", b""),
        (None, b"# top\n", b'tags:"first" # moved up\n'),
        (lambda: document.set("tags[1]", "b"), b'"a"', b'"b"'),
    ):
        expected = texts[-1].replace(old, new)
        edit() if edit else document.set_text(Rope(expected))
        check(expected)
        texts += [expected] if old else []
    for expected in reversed(texts[:-1]):
        document.undo(), check(expected)
    for expected in texts[1:]:
        document.redo(), check(expected)
    journal.close(discard=True)


def test_only_the_fields_that_differ_are_edited(opened):
    document = opened()
    document.set_text(Rope(TEXT.replace(b"id: 2", b"id: 300")))
    assert [path for path in ("id", "child.id", "tags") if document.baseline.is_edited(document.node(path))] == [
        "child.id"
    ]


def test_a_new_unknown_name_is_an_error_and_an_old_one_stays(opened):
    document = opened(TEXT + b"legacy: 1\n")
    with pytest.raises(TextError, match="no field nmae") as raised:
        document.set_text(Rope(TEXT + b"legacy: 1\nnmae: 2\n"))
    assert (raised.value.line, document.is_modified) == (6, False)
    document.set_text(Rope(COMMENTED + b"legacy: 2\n"))
    assert document.to_rope().read() == COMMENTED + b"legacy: 2\n"


@pytest.mark.parametrize("type_name", ["kitchen.Three", "google.protobuf.Empty"])
def test_typed_text_outlives_reading_again(opened, type_name):
    document = opened()
    document.set_text(Rope(COMMENTED))
    document.reread(replace(document.options, type_name=type_name))
    assert document.to_rope().read() == COMMENTED
    document.undo()
    assert source_text(document.snapshot).read() == TEXT


def test_typed_text_never_covers_what_another_program_wrote(opened):
    document = opened()
    document.set_text(Rope(COMMENTED))
    document.file.path.write_bytes(theirs := codecs.BOM_UTF8 + TEXT + b"# theirs\n")
    (conflict,) = document.reload()
    assert "because" in str(conflict)
    document.reload(may_drop=[conflict])
    assert document.to_rope().read() == theirs


def _field(number, payload):
    return codec.encode_field(number, codec.LENGTH_DELIMITED, payload)


MESSAGES = st.recursive(
    st.sampled_from([b"", b"\x08\x01", b"\x08\x02", b"\xff", b"x" * 130]),
    lambda inner: st.lists(st.builds(_field, st.integers(1, 2), inner), max_size=4).map(b"".join),
    max_leaves=8,
)


@given(MESSAGES, MESSAGES)
def test_differences_give_the_new_bytes(old, new):
    result = old
    for start, end, new_start, new_end in reversed(differences(old, new)):
        result = result[:start] + new[new_start:new_end] + result[end:]
    assert result == new


@pytest.mark.parametrize(
    ("original", "edited", "expected"),
    [
        ("a\r\nb\r\n", "a\nx\nb\n", "a\r\nx\r\nb\r\n"),
        ("a\r\nb\nc\rd", "a\nB\nnew\nc\nd\ne", "a\r\nB\nnew\r\nc\rd\r\ne"),
        ('a\ns: "x\u2029y"\n', 's: "x\ny"\n', 's: "x\u2029y"\n'),
    ],
)
def test_lines_keep_their_ends(original, edited, expected):
    assert with_line_ends_of(original, with_newlines(original)) == original
    assert with_line_ends_of(original, edited) == expected
