import math

import pytest
from PySide6.QtCore import Qt

from protoloupe.storage.rope import Rope
from tests.support import oracle_class
from tests.ui.features.inspector.rig import Rig

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def three(**fields):
    return oracle_class("kitchen.Three")(**fields).SerializeToString(deterministic=True)


def parsed(rig):
    return oracle_class("kitchen.Three").FromString(rig.data)


def type_into(rig, entry, text, then=Key.Key_Return):
    control = entry.editor.control
    control.setFocus()
    rig.qtbot.keyClick(control, Key.Key_A, CTRL)
    rig.qtbot.keyClicks(control, text)
    if then:
        rig.qtbot.keyClick(control, then)
    rig.settle()
    return control


@pytest.mark.parametrize(
    ("path", "text", "fields"),
    [
        ("number", "9007199254740993", {"number": 9007199254740993}),
        ("stamp", "-9223372036854775808", {"stamp": -(2**63)}),
        ("ratio", "-inf", {"ratio": -math.inf}),
        ("mood", "eager", {"mood": 2}),
        ("mood", "77", {"mood": 77}),
        ("display_name", "<b>x</b>", {"display_name": "<b>x</b>"}),
        ("blob", "00 ff", {"blob": b"\0\xff"}),
        ("deltas", "1, -2", {"deltas": [1, -2]}),
        ("created", "2001-09-09T01:46:40.5Z", {"created": {"seconds": 10**9, "nanos": 5 * 10**8}}),
        ("timeout", "-1.5s", {"timeout": {"seconds": -1, "nanos": -5 * 10**8}}),
    ],
)
def test_typing_in_an_absent_field_adds_it(qtbot, path, text, fields):
    rig = Rig(qtbot, b"", "kitchen.Three")
    inspector = rig.select(path)
    assert inspector.state.text().startswith("Absent")
    type_into(rig, inspector.value, text)
    assert rig.data == three(**fields)
    assert len(rig.document.history.done) == 1
    assert not inspector.state.text().startswith("Absent")
    assert not inspector.value.editor.is_dirty


def test_the_check_box_and_the_enum_list_apply_at_once(qtbot):
    rig = Rig(qtbot, three(mood=1), "kitchen.Three")
    qtbot.keyClick(rig.select("flag").value.editor.control, Key.Key_Space)
    qtbot.keyClick(rig.select("mood").value.editor.control, Key.Key_Down)
    assert rig.data == three(mood=2, flag=True)
    assert rig.inspector.value.editor.control.currentText() == "EAGER (2)"


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("id", "2147483648", "does not fit int32"),
        ("mood", "SAD", "CALM"),
        ("blob", "f", "hex"),
        ("created", "x", "ISO"),
    ],
)
def test_a_bad_value_is_explained_kept_and_never_applied(qtbot, path, text, cause):
    rig = Rig(qtbot, three(id=5), "kitchen.Three")
    entry = rig.select(path).value
    type_into(rig, entry, text)
    assert cause in entry.problem.text() and entry.problem.isVisible()
    rig.select("ratio")
    assert not entry.problem.isVisible()
    rig.select(path)
    assert entry.editor.text() == text and cause in entry.problem.text()
    qtbot.keyClick(entry.editor.control, Key.Key_Escape)
    assert not entry.editor.is_dirty and not entry.problem.isVisible()
    assert rig.data == three(id=5)


@pytest.mark.parametrize("path", ["id", "display_name", "mood"])
@pytest.mark.parametrize("way", ["focus", "selection", "save", "close"])
def test_a_typed_value_is_applied_when_the_user_moves_on(qtbot, path, way):
    rig = Rig(qtbot, three(ratio=1), "kitchen.Three")
    control = type_into(rig, rig.select(path).value, "2", then=None)
    assert rig.data == three(ratio=1)
    wanted = three(ratio=1, **{path: "2" if path == "display_name" else 2})
    if way == "focus":
        rig.elsewhere.setFocus()
    elif way == "selection":
        rig.select("ratio")
    elif way == "close":
        rig.close()
    else:
        qtbot.keyClick(control, Key.Key_S, CTRL)
        rig.settle()
        assert rig.saved == [wanted]
    assert rig.data == wanted
    assert len(rig.document.history.done) == 1
    assert rig.session.selection.path == ("ratio" if way == "selection" else path)


def test_undo_in_an_editor_with_nothing_typed_is_the_documents(qtbot):
    rig = Rig(qtbot, three(id=5), "kitchen.Three")
    control = type_into(rig, rig.select("id").value, "6")
    qtbot.keyClick(control, Key.Key_Z, CTRL)
    assert rig.data == three(id=5) and control.text() == "5"


@pytest.mark.parametrize("text", ["a\r\nb\r\n", "a\r\nb\nc\rd", "\ufeffa\xa0b\u2029\0\\n", "a\u202eb"])
def test_text_that_the_user_did_not_touch_is_not_altered(qtbot, text):
    rig = Rig(qtbot, three(display_name=text), "kitchen.Three")
    control = rig.select("display_name").value.editor.control
    control.setFocus()
    qtbot.keyClick(control, Key.Key_Return)
    assert not rig.document.is_modified and "\u202e" not in control.toPlainText()
    qtbot.keyClick(control, Key.Key_End, CTRL)
    qtbot.keyClicks(control, "!")
    qtbot.keyClick(control, Key.Key_Return)
    assert parsed(rig).display_name == text + "!"


def test_a_new_line_follows_the_texts_line_ends(qtbot):
    rig = Rig(qtbot, three(display_name="a\r\nb"), "kitchen.Three")
    control = rig.select("display_name").value.editor.control
    qtbot.keyClick(control, Key.Key_End, CTRL)
    qtbot.keyClick(control, Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    qtbot.keyClick(control, Key.Key_Return)
    assert parsed(rig).display_name == "a\r\nb\r\n"


def test_bytes_are_edited_as_hex_text_or_base64(qtbot):
    rig = Rig(qtbot, three(blob=b"\xffa"), "kitchen.Three")
    entry = rig.select("blob").value
    shown = []
    for position in (1, 2, 0):
        entry.editor.forms.setCurrentIndex(position)
        shown.append(entry.editor.text())
    assert shown == ["\\xffa", "/2E=", "ff 61"] and not rig.document.is_modified
    type_into(rig, entry, "68 69", then=None)
    entry.editor.forms.setCurrentIndex(2)
    assert parsed(rig).blob == b"hi" and entry.editor.text() == "aGk="
    type_into(rig, entry, "?", then=None)
    entry.editor.forms.setCurrentIndex(0)
    assert entry.editor.forms.currentIndex() == 2 and "base64" in entry.problem.text()


def test_a_huge_value_is_not_read_whole_and_cannot_be_cut_short_by_typing(qtbot):
    class Zeros:
        size, bytes_read = 1 << 30, 0

        def read(self, start, end):
            self.bytes_read += end - start
            return bytes(end - start)

    rig = Rig(qtbot, Rope(bytes.fromhex("6a8080808004")) + Rope(zeros := Zeros()), "kitchen.Three")
    zeros.bytes_read = 0
    type_into(rig, rig.select("blob").value, "00")
    assert zeros.bytes_read < 4 << 20 and not rig.document.is_modified
    assert rig.inspector.load.isVisible() and rig.inspector.save.isVisible()


def test_a_map_key_is_renamed_and_stays_selected(qtbot):
    rig = Rig(qtbot, three(counts={"a\n": 1, "b": 2}), "kitchen.Three")
    entry = rig.select('counts["a\\n"]').key
    assert entry.editor.text() == "a\\n"
    type_into(rig, entry, "b")
    assert "already exists" in entry.problem.text()
    type_into(rig, entry, "c")
    assert dict(parsed(rig).counts) == {"c": 1, "b": 2}
    assert rig.session.selection.path == 'counts["c"]'


def test_revert_restores_a_changed_or_a_removed_value_and_removes_a_new_one(qtbot):
    before = three(id=5, display_name="old")
    rig = Rig(qtbot, before, "kitchen.Three")
    inspector = rig.select("id")
    assert not inspector.revert.isVisible()
    type_into(rig, inspector.value, "300")
    type_into(rig, rig.select("ratio").value, "2")
    rig.session.edit("", lambda document: document.delete("display_name"))
    for path, was in [("id", "Was 5"), ("display_name", 'Was "old"'), ("ratio", "Added since the last save")]:
        assert rig.select(path).was.text() == was
        qtbot.mouseClick(inspector.revert, Qt.MouseButton.LeftButton)
        rig.settle()
        assert not inspector.revert.isVisible()
    assert rig.data == before
