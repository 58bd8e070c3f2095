"""Every edit passes one gate, so each can be listed, journalled and reapplied in the same way."""

import io

import numpy as np
import pytest

from protoloupe.analysis.diff.apply import copy_across
from protoloupe.analysis.diff.differences import Side
from protoloupe.analysis.table.editing import delete_rows
from protoloupe.analysis.table.table import Table
from protoloupe.analysis.tensors.npy import from_npy
from protoloupe.analysis.wildcards.changing import set_values
from protoloupe.document.journal import restore
from protoloupe.editing.commands import COMMANDS
from protoloupe.editing.deletion import delete_together
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import MemorySource
from protoloupe.tree.field_path import FieldPath
from protoloupe.ui.core.document_state import DocumentState
from protoloupe.ui.features.edit.changes_pane import reverter
from protoloupe.ui.features.inspector.details import details_of
from tests import kitchen
from tests.analysis.tensors.building import tensor_at
from tests.safety.files import EDITS, encoded, family, only_unsaved, opened, parsed, rewrite, three
from tests.safety.test_recovery import crashed, recovered

BASE = family("ann", "bob", "cy", id=1, deltas=[1, 2, 3], samples=[1, 2], blob=b"\xff\0")


def imported(document, path, values):
    np.save(file := io.BytesIO(), np.array(values))
    from_npy(document, tensor_at(document, path), Rope(file.getvalue()))


def copied(document, target, path):
    source = kitchen.document(encoded(family("di", id=5, tags=["t"], deltas=[9], blob=b"z")), "kitchen.Three")
    copy_across(document, target, source.root, Side.of(source.node(path)))


EVERY_EDIT = EDITS | {
    "rows": lambda d: delete_rows(d, Table(d.node("children")), [0, 2]),
    "set each": lambda d: set_values(d, [("children[1:].level", "4"), ("children[*].blob", Rope(b"b"))], None),
    "set each to": lambda d: set_values(d, [("children[*].id", "_index + 1")], None, are_expressions=True),
    "together": lambda d: delete_together(d, ["deltas[0]", "deltas[1]", "deltas[2]", "id"]),
    "import bytes": lambda d: imported(d, "blob", [7, 8]),
    "import varints": lambda d: imported(d, "deltas", [1000, 2, -5]),
    "import doubles": lambda d: imported(d, "samples", [3, 4]),
    "copy a value": lambda d: copied(d, Side.of(d.node("blob")), "blob"),
    "copy a message": lambda d: copied(d, Side.of(d.node("children[1]")), "children[0]"),
    "copy an element": lambda d: copied(d, Side(FieldPath.parse("children"), None, 1), "children[0]"),
    "copy a list": lambda d: copied(d, Side.of(d.node("deltas")), "deltas"),
    "copy a new list": lambda d: copied(d, Side(FieldPath.parse("tags")), "tags"),
    "revert": lambda d: (d.set("id", "2"), d.set("word", "w"), reverter(DocumentState.of(d), 0)(d)),
}


def worded(document):
    return [(change.path, change.old, change.new) for change in document.unsaved_changes()]


@pytest.mark.parametrize("edit", EVERY_EDIT)
def test_each_edit_comes_back_by_splices_and_by_path_and_stores_no_wording(path, edit):
    path.write_bytes(encoded(BASE))
    stored = crashed(document := opened(path), EVERY_EDIT[edit]).read_bytes()
    assert not any(b'"%s' % change.command.verb.encode() in stored for change in document.unsaved_changes())
    assert (parsed(again := recovered()), worded(again)) == (parsed(document), worded(document))
    expected = parsed(document)
    expected.flag = True
    rewrite(path, encoded(BASE) + encoded(three(flag=True)))
    by_path, conflicts = restore.restore_by_path(only_unsaved().record, kitchen.registry(), path)
    assert conflicts == document.reload() == again.reload() == []
    assert parsed(by_path) == parsed(document) == parsed(again) == expected


def test_the_stored_names_and_fields_are_fixed():
    assert {
        name: [each.type for each in kind.__dataclass_fields__.values()] for name, kind in COMMANDS.items()
    }.items() >= {
        "value": [str],
        "payload": [Rope],
        "payload-part": [int, Rope],
        "message": [str, str],
        "copied-value": [Rope, int],
        "copied-list": [Rope],
        "element": [int, Rope, int | None],
        "removal-in-each": [str, Rope],
        "value-in-each": [str, Rope, str],
        "payload-in-each": [str, Rope, Rope],
        "values-in-each": [str, Rope, Rope],
        "swap": [int],
        "key": [str],
        "clip": [Rope],
        "raw-bytes": [int, Rope],
        **{name: [] for name in ("default", "removal", "twin", "damage-removal", "splices-only")},
    }.items()


def row(mark, padding=0):
    blob = bytes(padding // 5) + mark.encode() + bytes(padding)
    return three(id=1, display_name="same", ratio=1, word="same", blob=blob, level=1)


@pytest.mark.parametrize("padding", [0, 100_000, 2_000_000])
@pytest.mark.parametrize("theirs", ["XABC", "ACX", "AC", "BAC"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda d: delete_rows(d, Table(d.node("children")), [1]),
        lambda d: d.set("children[1].level", "2"),
        lambda d: d.set("children[1].flag", "true"),
        lambda d: d.duplicate("children[1]"),
        lambda d: d.insert("children", 1, Rope(b"\x08\x01")),
    ],
)
def test_a_row_that_only_looks_like_the_edited_one_is_a_conflict(path, edit, theirs, padding):
    path.write_bytes(encoded(three(children=[row(mark, padding) for mark in "ABC"])))
    edit(document := opened(path))
    rewrite(path, changed := encoded(three(children=[row(mark, padding) for mark in theirs])))
    assert len(conflicts := document.reload()) == 1
    assert document.reload(may_drop=conflicts) == [] and kitchen.saved(document) == changed


def test_another_field_of_an_element_with_its_own_key_may_change(path):
    (document := opened(path)).set("children[1].level", "2")
    theirs = family("ann", "bob", "cy")
    theirs.children[1].tags.append("theirs")
    rewrite(path, encoded(theirs))
    theirs.children[1].level = 2
    assert document.reload() == [] and parsed(document) == theirs


def test_a_member_of_a_oneof_that_the_other_program_set_is_not_cleared(path):
    (document := opened(path)).set("word", "mine")
    rewrite(path, encoded(three(number=7)))
    assert len(document.reload()) == 1


def test_a_key_in_a_long_field_reads_little_of_it(monkeypatch):
    document = kitchen.document(encoded(three(children=[three(blob=b"\xff" * (32 << 20))])), "kitchen.Three")
    node, sizes, read = document.node("children[0].blob"), [], MemorySource.read
    monkeypatch.setattr(MemorySource, "read", lambda self, a, b: sizes.append(b - a) or read(self, a, b))
    document.patch_payload(node, 9 << 20, Rope(b"x"))
    assert 0 < sum(sizes) < 256 << 10


def was(document, path):
    return details_of(document.node(path), document.baseline).was


@pytest.mark.parametrize("is_recovered", [False, True])
def test_a_duplicate_is_added_and_so_is_all_in_it(path, is_recovered):
    def edit(document):
        document.set("children[0].level", "2"), document.duplicate("children[0]"), document.move("children[1]", -1)
        document.duplicate("children[2]")

    crashed(document := opened(path), edit)
    document = recovered() if is_recovered else document
    for copy in ("children[0]", "children[0].level", "children[0].display_name", "children[3]"):
        assert was(document, copy).startswith("Added")
    assert [was(document, f"children[{at}].level") for at in (1, 2, 4)] == ["Was 1", "", ""]


def test_a_duplicate_among_records_and_packed_numbers_shifts_no_other():
    records = b"".join(b"\2" + encoded(three(id=number)) for number in (1, 2, 3))
    stream = kitchen.document(records, "kitchen.Three", ("delimited",))
    stream.set("[0].id", "7"), stream.duplicate("[0]"), stream.set_payload("[2]", Rope(b"\x08\x80\x01"))
    packed = kitchen.document(encoded(BASE), "kitchen.Three")
    packed.set("deltas[0]", "7"), packed.duplicate("deltas[0]"), packed.set("deltas[2]", "8")
    added = "Added since the last save"
    assert [was(stream, f"[{at}]") for at in range(4)] == ["Was id: 1", added, "Was id: 2", ""]
    assert [was(packed, f"deltas[{at}]") for at in range(4)] == ["Was 1", added, "Was 2", ""]


def test_a_change_inside_a_duplicate_is_not_reverted_by_removing_the_field(path):
    document = opened(path)
    document.duplicate("children[0]"), document.set("children[1].level", "2"), document.set("id", "2")
    with pytest.raises(EditError, match="no saved value"):
        reverter(DocumentState.of(document), 1)(document)


@pytest.mark.parametrize(("field", "values", "old"), [("blob", [7, 8], "ff 00"), ("deltas", [900, 8, 7], "1, 2, 3")])
def test_an_import_shows_the_old_value_and_is_reverted_to_it(field, values, old):
    document = kitchen.document(encoded(BASE), "kitchen.Three")
    imported(document, field, values), document.set("word", "w")
    assert old in document.unsaved_changes()[0].old and (field == "deltas" or old in was(document, field))
    reverter(DocumentState.of(document), 0)(document)
    document.delete("word")
    assert parsed(document) == BASE
