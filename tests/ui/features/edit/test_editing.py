"""Edits by keys and mouse. Google's runtime says what the bytes should be."""

import hashlib
import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from protoloupe.schema.registry import Registry
from protoloupe.ui.features.text.dialog import TextDialog
from tests.support import SHARED, corpus, needs_shared, oracle_class
from tests.ui.window_rig import WindowRig, three

THREE = "kitchen.Three"


def test_go_edit_save_and_undo_past_the_save(rig):
    path = rig.open(three(id=1, child={"display_name": "old"}), THREE)
    assert rig.tree.hasFocus()
    rig.go("child.display_name"), rig.enter("né" * 100)
    assert rig.window.isWindowModified()
    rig.press("Ctrl+S")
    assert path.read_bytes() == three(id=1, child={"display_name": "né" * 100})
    assert not rig.window.isWindowModified()
    rig.press("Ctrl+Z", "Ctrl+S")
    assert path.read_bytes() == three(id=1, child={"display_name": "old"})
    rig.press("Ctrl+Shift+Z")
    assert rig.data == three(id=1, child={"display_name": "né" * 100})


@needs_shared
@pytest.mark.parametrize("folder", ["mindir", "cntk", "onnx"])
def test_a_real_model_with_no_options(qtbot, tmp_path, folder):
    entry = next(each for each in corpus() if each["file"].startswith(folder + "/"))
    rig = WindowRig(qtbot, tmp_path, Registry())
    path = rig.open((SHARED / "corpus" / entry["file"]).read_bytes())
    rig.go(entry["path"]), rig.enter(entry["new_value"]), rig.press("Ctrl+S")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == entry["sha256_after"]


def test_a_double_click_edits_and_a_click_elsewhere_commits(rig):
    rig.open(three(id=1, display_name="a"), THREE)
    rig.click(rig.tree.viewport(), rig.point_of("id", 1))
    QTest.mouseDClick(rig.tree.viewport(), Qt.MouseButton.LeftButton, pos=rig.point_of("id", 1))
    rig.type("42")
    rig.click(rig.tree.viewport(), rig.point_of("display_name"))
    assert (rig.data, rig.selected) == (three(id=42, display_name="a"), "display_name")
    rig.run("edit.undo")
    assert rig.data == three(id=1, display_name="a")


def test_save_takes_a_value_that_is_still_being_typed(rig):
    path = rig.open(three(id=1), THREE)
    rig.go("id"), rig.press("F2"), rig.type("7"), rig.press("Ctrl+S")
    assert path.read_bytes() == three(id=7)


def test_a_bad_value_is_explained_and_never_applied(rig):
    path = rig.open(three(id=1), THREE)
    rig.go("id"), rig.enter("99999999999")
    assert "does not fit int32" in rig.tree.editor.explanation.text()
    rig.press("Ctrl+S", "Esc")
    assert path.read_bytes() == rig.data == three(id=1)
    assert rig.tree.hasFocus()


@pytest.mark.parametrize(
    ("keys", "tags", "selected"),
    [
        ("Del", "ac", "tags[1]"),
        ("Ctrl+D", "abbc", "tags[2]"),
        ("Alt+Up", "bac", "tags[0]"),
        ("Alt+Down", "acb", "tags[2]"),
        ("Ctrl+X", "ac", "tags[1]"),
    ],
)
def test_keys_that_change_a_list(rig, keys, tags, selected):
    rig.open(three(tags="abc"), THREE)
    rig.go("tags[1]"), rig.press(keys)
    assert (rig.data, rig.selected) == (three(tags=tags), selected)
    rig.press("Ctrl+Z")
    assert rig.data == three(tags="abc")


def test_a_subtree_is_copied_to_another_document(rig):
    rig.open(three(children=[{"id": 5, "tags": ["x"]}]), THREE, "from.bin")
    rig.go("children[0]"), rig.press("Ctrl+C")
    rig.open(three(children=[{"id": 1}]), THREE, "to.bin")
    rig.go("children"), rig.press("Ctrl+V")
    assert rig.data == three(children=[{"id": 1}, {"id": 5, "tags": ["x"]}])


def test_copying_a_path_and_json(rig):
    rig.open(three(children=[{"display_name": "n"}]), THREE)
    rig.go("children[0]"), rig.press("Ctrl+Shift+C")
    assert QApplication.clipboard().text() == "children[0]"
    rig.run("edit.copy_json")
    assert json.loads(QApplication.clipboard().text()) == {"displayName": "n"}


def test_a_new_message_with_an_enum_a_map_a_oneof_a_timestamp_and_an_any(rig, target):
    rig.press("Ctrl+N"), rig.answer(THREE)
    assert rig.rows()[:3] == ["id", "display_name", "counts"]
    for field, *answers in [
        ("mood", "eager"),
        ("counts", "apples", "3"),
        ("number", "5"),
        ("word", "instead"),
        ("created", "2030-01-02T03:04:05Z"),
        ("payload", "google.protobuf.StringValue"),
        ("value", "inside"),
    ]:
        rig.press("Insert"), rig.answer(field)
        for answer in answers:
            rig.answer(answer)
    path = target("new.binpb")
    rig.press("Ctrl+S")
    packed = {"type_url": "type.googleapis.com/google.protobuf.StringValue", "value": b"\n\x06inside"}
    expected = three(mood=2, counts={"apples": 3}, word="instead", created={"seconds": 1893553445}, payload=packed)
    assert path.read_bytes() == expected


def test_with_no_schema_a_field_is_added_named_and_retyped(rig):
    rig.open(bytes.fromhex("0803"), raw=True)
    rig.go("1"), rig.press("Ctrl+Shift+N"), rig.answer("delta"), rig.press("Ctrl+Shift+T")
    assert ("sint64", "-2") in [(choice.title, choice.detail) for choice in rig.chooser.listed]
    rig.answer("sint64"), rig.enter("-3")
    rig.press("Insert"), rig.answer("2 string"), rig.answer("hi")
    assert rig.data == bytes.fromhex("0805 12026869")
    assert rig.rows(0, 1, 2) == [("delta", "-3", "sint64"), ("2", '"hi"', "string")]


def test_the_text_dialog_changes_only_what_differs(rig):
    padded_id = bytes.fromhex("08818000")
    rig.open(padded_id + three(display_name="a"), THREE)
    rig.go("id"), rig.press("Ctrl+E")
    dialog = rig.window.findChild(TextDialog)
    dialog.text.selectAll(), dialog.text.insertPlainText("id: 1\ndisplay_name: }")
    rig.click(dialog.apply)
    assert "line 2" in dialog.remark.text()
    dialog.text.selectAll(), dialog.text.insertPlainText('id: 1\ndisplay_name: "b"')
    rig.click(dialog.apply)
    assert rig.data == padded_id + three(display_name="b")


def test_changes_are_listed_and_one_is_reverted(rig):
    rig.open(three(id=1, display_name="a"), THREE)
    rig.go("display_name"), rig.enter("b"), rig.go("id"), rig.enter("2"), rig.press("Ctrl+3")
    listed = rig.tab.changes.listing.model()
    assert [listed.index(0, column).data() for column in range(3)] == ["display_name", '"a"', '"b"']
    assert "2 unsaved changes" in rig.window.status.facts.text()
    rig.press("Return")
    rig.click(rig.tab.changes.revert)
    assert rig.data == three(id=2, display_name="a")


def test_damage_is_told_shown_and_repaired(rig):
    rig.open(three(id=1, child={"id": 2, "display_name": "cut off here"})[:-3], THREE)
    rig.checked()
    assert "field 8 (child) declares 16 bytes and has 13" in rig.bar("damage").label.text()
    rig.press("F8")
    assert rig.selected == "child.!damage"
    rig.click(rig.bar("damage").buttons["Repair"])
    assert oracle_class(THREE).FromString(rig.data) == oracle_class(THREE)(id=1, child={"id": 2})
    assert rig.checked() == []
    assert not rig.bar("damage")


def test_enter_on_an_absent_map_adds_an_entry(rig):
    rig.press("Ctrl+N"), rig.answer(THREE)
    rig.click(rig.tree.viewport(), rig.point_of("counts"))
    rig.press("Return"), rig.answer("pears"), rig.answer("2")
    assert rig.data == three(counts={"pears": 2})


def test_an_element_moves_past_its_twin(rig):
    rig.open(three(tags=["a", "b"]), THREE)
    rig.go("tags[1]"), rig.press("Ctrl+D", "Alt+Up", "Alt+Up")
    assert (rig.data, rig.selected) == (three(tags=["b", "a", "b"]), "tags[0]")
