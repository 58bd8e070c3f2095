"""The Text view, driven as a user drives it."""

import codecs
import gzip
import json

import pytest
from PySide6.QtGui import QGuiApplication, QTextCursor

from protoloupe.ui.features.inspector.notes import notes_for
from protoloupe.ui.features.text import actions
from protoloupe.ui.features.text.dialog import TextDialog
from tests.ui.window_rig import three

THREE = "kitchen.Three"
TEXT = """# The staging setup
id:   1   # keep it low

# Who it is for
display_name: 'é😀'
child {  # the fallback
\tid: 0x10
}
tags: ["a", "b"]
"""


def retype(rig, editor, old, new):
    editor.moveCursor(QTextCursor.MoveOperation.Start)
    assert editor.find(old)
    rig.type(new)


@pytest.fixture
def pane(rig, open_view):
    rig.open(TEXT.encode(), THREE, "a.txtpb")
    return open_view("Ctrl+8")


@pytest.mark.parametrize(
    ("encode", "unpack"),
    [
        (str.encode, bytes),
        (lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"), bytes),
        (lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n", 3).encode(), gzip.decompress),
    ],
)
def test_text_and_tree_by_turns_change_only_what_was_edited(rig, open_view, encode, unpack):
    path = rig.open(gzip.compress(encode(TEXT)) if unpack is gzip.decompress else encode(TEXT), THREE, "a.txtpb")
    editor = open_view("Ctrl+8").editor
    assert editor.hasFocus() and editor.typed == TEXT
    retype(rig, editor, "keep it low", "any  number"), rig.press("Esc", "Ctrl+0")
    assert rig.session.state.is_modified
    rig.go("child.id"), rig.enter("17"), rig.press("Ctrl+8")
    expected = TEXT.replace("keep it low", "any  number").replace("0x10", "0x11")
    assert editor.typed == expected
    retype(rig, editor, '"b"', '"c" ,"d"'), rig.press("Ctrl+S")
    assert unpack(path.read_bytes()) == encode(expected.replace('"b"', '"c" ,"d"'))
    rig.press("Ctrl+Z")
    assert editor.typed == expected
    rig.press("Ctrl+Z", "Ctrl+Z", "Ctrl+S")
    assert (editor.typed, unpack(path.read_bytes())) == (TEXT, encode(TEXT))
    rig.press("Ctrl+Shift+Z")
    assert "any  number" in editor.typed


@pytest.mark.parametrize("wrong", ["id: }", "di: 5"])
def test_text_with_an_error_is_kept_and_marked(rig, pane, wrong):
    retype(rig, pane.editor, "id:   1", "id: 2"), retype(rig, pane.editor, "id: 0x10", wrong)
    rig.press("Ctrl+0", "Ctrl+S", "Esc")
    assert pane.isVisible() and wrong in pane.editor.typed and pane.editor.error_line == 7
    assert "line 7" in pane.remark.text() and rig.data == TEXT.encode()
    with rig.answering("Cancel", "Cancel"):
        rig.press("Ctrl+W"), rig.window.close(), rig.settle()
    assert wrong in pane.editor.typed
    with rig.answering("Discard"):
        rig.click(pane.discard)
    assert (pane.editor.typed, pane.editor.error_line) == (TEXT, None)


def test_a_binary_message_changes_only_where_its_text_differs(rig, open_view):
    padded_id = bytes.fromhex("08818000")
    rig.open(padded_id + three(child={"id": 2, "display_name": "a"}), THREE)
    pane = open_view("Ctrl+8", "child.id")
    assert pane.editor.typed == 'id: 2\ndisplay_name: "a"\n'
    retype(rig, pane.editor, "2", "3"), retype(rig, pane.editor, '"a"', '"b"')
    pane.syntax.setCurrentIndex(1), pane.syntax.activated.emit(1), rig.settle()
    assert json.loads(pane.editor.typed) == {"id": 3, "displayName": "b"}
    assert rig.data == padded_id + three(child={"id": 3, "display_name": "b"})
    assert len(rig.session.document.history.done) == 1


def test_the_selection_is_linked_both_ways(rig, pane):
    rig.press("Ctrl+9")
    rig.session.select("tags[1]"), rig.settle()
    assert [mark.cursor.selectedText() for mark in pane.editor.extraSelections()] == ['"b"']
    rig.press("Up", "Up")
    rig.until(lambda: rig.selected == "child.id")


def test_going_to_the_tree_beside_applies_the_text(rig, pane):
    rig.press("Ctrl+9")
    retype(rig, pane.editor, "0x10", "5"), rig.tree.setFocus(), rig.settle()
    assert rig.data == TEXT.replace("0x10", "5").encode()


def test_typed_text_does_not_cover_another_edit_unasked(rig, pane):
    retype(rig, pane.editor, "0x10", "5")
    rig.session.edit("Set", lambda document: document.set("id", "9"))
    with rig.answering("Cancel"):
        rig.press("Ctrl+Return")
    assert pane.is_typing and rig.data == TEXT.replace("1 ", "9 ", 1).encode()


def test_names_are_completed_in_the_dialog_too(rig):
    rig.open(b"", THREE), rig.press("Ctrl+E")
    editor = rig.window.findChild(TextDialog).text
    rig.type("child { disp")
    rig.until(editor.completer.isVisible), rig.press("Tab"), rig.type('"x" }'), rig.press("Ctrl+Return")
    assert rig.data == three(child={"display_name": "x"})


def test_new_lines_are_indented_as_the_file_is(rig, pane):
    retype(rig, pane.editor, "id: 0x10", "child {"), rig.press("Return"), rig.type("id: 3"), rig.press("Return")
    rig.type("}")
    assert "\n\tchild {\n\t\tid: 3\n\t}\n}\n" in pane.editor.typed
    rig.press("Shift+Up", "Shift+Up", "Tab")
    assert "\n\t\tchild {\n\t\t\tid: 3\n\t\t}\n}\n" in pane.editor.typed
    rig.press("Ctrl+Z", "Ctrl+S")
    assert b"\n\tchild {\n\t\tid: 3\n\t}\n}\n" in rig.data


def test_lines_in_sight_are_coloured_and_that_is_no_typing(pane):
    pane.editor.grab()
    line = pane.editor.document().findBlockByNumber(1)
    assert len({part.format.foreground().color().name() for part in line.layout().formats()}) == 3
    assert not pane.is_typing and not pane.editor.document().isUndoAvailable()


def test_past_the_limit_the_view_says_so(rig, monkeypatch):
    monkeypatch.setattr(actions, "MAX_TEXT_SIZE", 10)
    rig.open(TEXT.encode(), THREE, "a.txtpb"), rig.press("Ctrl+8")
    assert rig.tab.views.shown is None and "Use the tree" in rig.status_message


def test_comments_show_with_their_fields(rig):
    rig.open(TEXT.encode(), THREE, "a.txtpb")
    notes = [[note.text for note in notes_for(rig.session.document.node(path))] for path in ("id", "child", "child.id")]
    assert notes == [["# The staging setup", "# keep it low"], ["# the fallback"], []]


@pytest.mark.parametrize(("form", "expected"), [("base64", "CAI="), ("hex", "0802"), ("text", "id: 2\n")])
def test_copy_as(rig, form, expected):
    rig.open(three(child={"id": 2}), THREE), rig.go("child"), rig.run(f"edit.copy_{form}")
    assert QGuiApplication.clipboard().text() == expected


def test_text_with_no_schema_takes_new_names_in_the_text_and_in_the_tree(rig, open_view):
    text = "# Mine\nzork: 1\nblorb { mode: FAST }  # for now\n"
    path = rig.open(text.encode(), name="a.pbtxt")
    assert rig.rows()[:2] == ["zork", "blorb"] and "no schema" in rig.bar("type").label.text()
    retype(rig, open_view("Ctrl+8").editor, "zork: 1", 'first: "a" zork: "b"'), rig.press("Ctrl+0")
    assert rig.rows()[:3] == ["first", "zork", "blorb"]
    rig.go("blorb.mode"), rig.enter("SLOW"), rig.press("Insert"), rig.answer("tries: 3"), rig.press("Ctrl+S")
    assert path.read_text() == text.replace("zork: 1", 'first: "a" zork: "b"').replace("FAST", "SLOW tries: 3")
    rig.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+S")
    assert path.read_text() == text and rig.rows()[:2] == ["zork", "blorb"]
