"""The ways in and out of the window."""

import base64
import gzip
import json

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication

from protoloupe.ui.features.files import open
from protoloupe.ui.features.files.export import ExportDialog
from tests.ui.window_rig import three

THREE = "kitchen.Three"
UNKNOWN = bytes.fromhex("980601")  # field 99


@pytest.mark.parametrize("name", open.SAMPLES)
def test_each_sample_opens_from_the_empty_window(rig, name):
    rig.click(rig.window.welcome.links[name])
    assert rig.window.windowTitle() == f"{name}[*] - Protoloupe"
    assert rig.rows()
    assert bool(rig.checked()) == (name == "cut-off.onnx")


def test_a_missing_file_is_named_and_the_others_open(rig, tmp_path):
    (tmp_path / "here").write_bytes(three(id=1))
    rig.workspace.open_paths([tmp_path / "gone", tmp_path / "here", tmp_path / "here"])
    rig.settle()
    assert "gone" in rig.bar("error").label.text()
    assert [session.document.name for session in rig.workspace.sessions] == ["here"]


def test_a_dropped_file_opens_and_becomes_recent(rig, tmp_path):
    (path := tmp_path / "dropped.bin").write_bytes(three(id=1))
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    no_keys = Qt.KeyboardModifier.NoModifier
    rig.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.NoButton, no_keys))
    rig.settle()
    rig.press("Ctrl+W")
    assert not rig.session
    rig.click(rig.window.welcome.links["dropped.bin"])
    assert rig.data == three(id=1)


def test_pasted_base64_goes_back_as_base64(rig):
    QApplication.clipboard().setText(base64.b64encode(three(id=1, display_name="some words")).decode())
    rig.press("Ctrl+V")
    assert rig.status_message.startswith("Read as base64")
    rig.go("2"), rig.enter("other"), rig.press("Ctrl+Alt+C")
    assert base64.b64decode(QApplication.clipboard().text()) == three(id=1, display_name="other")


def test_one_of_several_pasted_messages_is_chosen_and_goes_back_in_its_text(rig):
    QApplication.clipboard().setText("sent CgNBZGEQlgE=\ngot <Buffer 0a 03 42 6f 62> ok")
    rig.press("Ctrl+V")
    rig.click(rig.bar("members").buttons["Choose message…"])
    rig.press("Return")
    rig.go("1"), rig.enter("Al"), rig.press("Ctrl+Alt+C")
    assert QApplication.clipboard().text() == "sent CgNBZGEQlgE=\ngot <Buffer 0a 02 41 6c> ok"


def test_type_and_container_can_be_chosen_and_edits_stay(rig):
    path = rig.open(gzip.compress(three(id=1) + UNKNOWN))
    assert rig.bar("type")
    assert (rig.tab.header.type_box.currentText(), rig.tab.header.container_box.currentText()) == (
        "Unknown type",
        "gzip",
    )
    rig.go("1"), rig.enter("2"), rig.press("Ctrl+T"), rig.answer(THREE)
    assert (rig.rows(0, 1)[0], rig.selected, rig.bar("type")) == (("id", "2"), "id", None)
    rig.press("Ctrl+K"), rig.answer("none"), rig.press("Ctrl+S")
    assert rig.session.document.layers == ()
    assert gzip.decompress(path.read_bytes()) == three(id=2) + UNKNOWN


def test_a_chosen_type_is_remembered_for_the_file(rig):
    path = rig.open(three(id=1))
    rig.press("Ctrl+T"), rig.answer(THREE), rig.press("Ctrl+W")
    rig.workspace.open_paths([path])
    rig.settle()
    assert rig.rows() == ["id"]


def test_large_text_that_no_type_reads_is_shown_with_a_request_for_a_schema(rig, monkeypatch):
    monkeypatch.setattr("protoloupe.containers.encodings.text_json.MAX_TEXT_SIZE", 10)
    rig.open(b'{"unheardOf": 1, "neverSeen": {"x": 2}}')
    assert "unheardOf" in rig.tab.text.toPlainText()
    assert "needs a schema" in rig.bar("type").label.text()


@pytest.mark.parametrize(
    ("answer", "stays_open", "saved_id"), [("Save", False, 2), ("Discard", False, 1), ("Cancel", True, 1)]
)
@pytest.mark.parametrize("keys", ["Ctrl+W", "Ctrl+Q"])
def test_unsaved_edits_are_never_dropped_without_a_question(rig, keys, answer, stays_open, saved_id):
    path = rig.open(three(id=1), THREE)
    rig.go("id"), rig.enter("2")
    with rig.answering(answer):
        rig.press(keys)
    assert (bool(rig.workspace.sessions), path.read_bytes()) == (stays_open, three(id=saved_id))


def test_a_failed_save_keeps_the_edits(rig, target):
    rig.open(three(id=1), THREE)
    rig.go("id"), rig.enter("2")
    target("no such folder/file.bin")
    rig.press("Ctrl+Shift+S")
    assert "Your edits are kept" in rig.bar("error").label.text()
    assert rig.window.isWindowModified()


def test_save_as_with_a_name_for_json_offers_to_convert(rig, target):
    rig.open(three(id=1), THREE)
    path = target("copy.JSON")
    with rig.answering("Export as JSON"):
        rig.press("Ctrl+Shift+S")
    assert json.loads(path.read_bytes()) == {"id": 1}
    with rig.answering("Save as binary"):
        rig.press("Ctrl+Shift+S")
    assert path.read_bytes() == three(id=1)


@pytest.mark.parametrize("answer", ["Export Anyway", "Cancel"])
def test_export_lists_what_json_would_lack(rig, target, answer):
    rig.open(three(id=1) + UNKNOWN, THREE)
    path = target("out.json")
    rig.press("Ctrl+Shift+E")
    rig.activate(rig.window.findChild(ExportDialog))
    with rig.answering(answer) as asked:
        rig.press("Down", "Down", "Return")
    assert "99" in asked[0]
    assert (json.loads(path.read_bytes()) if path.exists() else None) == ({"id": 1} if answer != "Cancel" else None)
