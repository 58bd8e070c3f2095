import ast
import base64
import gzip
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from protoloupe.storage.rope import Piece, Rope
from protoloupe.tree.overrides import FieldOverride
from protoloupe.ui.widgets import theme
from protoloupe.wire import codec
from tests.ui.features.inspector.rig import Rig
from tests.ui.features.inspector.test_editing import parsed, three
from tests.ui.window_rig import WindowRig

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
NESTED = three(id=5, child={"display_name": "hi", "deltas": [1, 2]})  # 0805 4208 12026869 52020204


def cell(view, offset, column="hex"):
    at = offset - view.visible[0]
    return next(view.grid.rectangles(at, at + 1, getattr(view.grid, column))).toRect()


def click(rig, offset, column="hex", modifier=Qt.KeyboardModifier.NoModifier):
    view = rig.hex.view
    view.setFocus()
    rig.qtbot.mouseClick(view.viewport(), LEFT, modifier, cell(view, offset, column).center())
    rig.settle()
    return view


def colours_at(view, offset):
    image, area = view.viewport().grab().toImage(), cell(view, offset)
    return {image.pixel(x, y) for x in range(area.left(), area.right()) for y in range(area.top(), area.bottom())}


def run(rig, title):
    action = next(each for each in rig.hex.menu().actions() if each.text() == title)
    assert action.isEnabled()
    action.trigger()
    rig.settle()


def test_a_field_is_painted_as_tag_length_and_payload(qtbot):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    rig.select("child.display_name")
    view, colours = rig.hex.view, theme.colours()
    for offset, wanted in {4: "tag", 5: "length", 6: "payload", 7: "payload", 9: "stripe"}.items():
        seen = colours_at(view, offset)
        assert [name for name in ("tag", "length", "payload") if getattr(colours, name).rgb() in seen] in ([wanted], [])
        assert getattr(colours, wanted).rgb() in seen


@pytest.mark.parametrize("column", ["hex", "text"])
def test_a_click_selects_the_deepest_field_and_keeps_the_cursor(qtbot, column):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    for offset, path in {1: "id", 3: "child", 7: "child.display_name", 11: "child.deltas[1]"}.items():
        view = click(rig, offset, column)
        assert (rig.session.selection.path, view.offset) == (path, offset)


def test_keys_move_the_cursor_and_select_bytes(qtbot):
    rig = Rig(qtbot, three(tags=["x" * 30] * 100), "kitchen.Three")
    view = click(rig, 0)
    qtbot.keyClick(view, Key.Key_End, CTRL)
    rig.settle()
    assert (view.offset, view.visible[1], rig.session.selection.path) == (3199, 3200, "tags[99]")
    qtbot.keyClick(view, Key.Key_Up, SHIFT)
    assert view.selection == (3199 - view.grid.row_length, 3200)
    qtbot.keyClick(view, Key.Key_Escape)
    assert view.selection is None
    rig.select("tags[50]")
    assert view.visible[0] <= view.offset == 1600 < view.visible[1]


def test_dragged_bytes_are_copied_in_each_spelling(qtbot):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    view, clipboard = rig.hex.view, QApplication.clipboard()
    qtbot.mousePress(view.viewport(), LEFT, pos=cell(view, 7).center())
    qtbot.mouseMove(view.viewport(), cell(view, 4).center())
    qtbot.mouseRelease(view.viewport(), LEFT, pos=QPoint(1, 1))
    qtbot.keyClick(view, Key.Key_C, CTRL)
    rig.settle()
    assert clipboard.text() == "12 02 68 69"
    for title, read in [("base64", base64.b64decode), ("Python bytes", ast.literal_eval)]:
        run(rig, f"Copy as {title}")
        assert read(clipboard.text()) == NESTED[4:8]
    run(rig, "Copy as C array")
    assert clipboard.text() == "unsigned char data[4] = {\n  0x12, 0x02, 0x68, 0x69,\n};"


def test_typing_over_is_one_step_for_a_byte_and_is_underlined(qtbot):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    view = click(rig, 6)
    qtbot.keyClicks(view, "4z8")
    assert parsed(rig).child.display_name == "Hi" and len(rig.document.history.done) == 1
    qtbot.keyClick(view, Key.Key_Return)
    qtbot.keyClicks(view, "o")
    assert parsed(rig).child.display_name == "Ho" and view.offset == 8
    assert [theme.colours().edited.rgb() in colours_at(view, offset) for offset in (5, 6, 7)] == [False, True, True]


def test_half_a_byte_is_kept_by_a_save_and_dropped_by_escape(qtbot):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    view = click(rig, 1)
    qtbot.keyClicks(view, "7")
    qtbot.keyClick(view, Key.Key_Escape)
    qtbot.keyClicks(view, "1")
    qtbot.keyClick(view, Key.Key_S, CTRL)
    rig.settle()
    assert rig.saved == [b"\x08\x15" + NESTED[2:]]


@pytest.mark.parametrize(("text", "expected", "errors"), [("41 42", "AB", 0), ("xyz", "hi", 1), ("00" * 9, "hi", 1)])
def test_paste_types_over_or_says_why_not(qtbot, text, expected, errors):
    rig = Rig(qtbot, NESTED, "kitchen.Three")
    QApplication.clipboard().setText(text)
    qtbot.keyClick(click(rig, 6), Key.Key_V, CTRL)
    assert (parsed(rig).child.display_name, len(rig.errors)) == (expected, errors)


def test_damage_inside_a_message_that_is_not_selected_is_hatched(qtbot):
    rig = Rig(qtbot, bytes.fromhex("0805 4204 0801 0f01"), "kitchen.Three")
    view = rig.hex.view
    before = colours_at(view, 5)
    qtbot.waitUntil(lambda: view.damage == [(6, 8)])
    assert theme.colours().damage.rgb() in colours_at(view, 7) - before


def test_a_layer_inside_a_field_is_shown_unpacked_named_and_typed_over(qtbot):
    rig = Rig(qtbot, three(blob=gzip.compress(three(id=7))), "kitchen.Three")
    rig.session.edit("", lambda document: document.set_override((13,), FieldOverride("kitchen.Three", ("gzip",))))
    rig.select("blob")
    assert rig.hex.origin.text() == "" and rig.hex.view.data.read() == rig.data
    qtbot.keyClick(rig.hex.unpacked, Key.Key_Space)
    assert rig.hex.origin.text() == "Unpacked bytes of blob (gzip)" and rig.hex.view.data.read() == b"\x08\x07"
    view = click(rig, 0)
    assert rig.session.selection.path == "blob.id"
    for byte in ("78", "09"):  # the selected field goes away, and the pane stays in the layer
        qtbot.keyClicks(view, byte)
        rig.settle()
    assert gzip.decompress(parsed(rig).blob) == three(level=9)


def test_a_message_among_other_bytes_is_read_and_the_rest_kept(qtbot):
    rig = Rig(qtbot, gzip.compress(b"\xffSAV" + NESTED + b"\xff"), "kitchen.Three", layers=["gzip"])
    assert rig.hex.origin.text() == "Unpacked bytes of the file (gzip)"
    click(rig, 4)
    run(rig, "Read from here")
    assert rig.document.layers == ("gzip", "slice:4")
    click(rig, 4)
    click(rig, 15, modifier=SHIFT)
    run(rig, "Read selection as a message")
    assert rig.document.layers == ("gzip", "slice:4:-1")
    rig.session.edit("", lambda document: document.set("id", "6"))
    assert gzip.decompress(rig.data) == b"\xffSAV\x08\x06" + NESTED[2:] + b"\xff"
    run(rig, "Read all the bytes")
    assert rig.document.layers == ("gzip",)


@pytest.mark.parametrize("size", [5 << 30, 1 << 40])
def test_a_file_over_4_gib_scrolls_to_its_last_byte_and_takes_an_edit_there(qtbot, size):
    zeros = SimpleNamespace(size=size, read=lambda start, end: bytes(end - start))
    parts = Rope(b"\x6a" + codec.encode_varint(size)) + Rope(zeros) + Rope(three(level=1))
    data = Rope(Piece(parts, 0, parts.size))  # one piece, as an opened file is
    rig = Rig(qtbot, data, "kitchen.Three")
    bar = rig.hex.view.verticalScrollBar()
    bar.setValue(bar.maximum())
    assert rig.hex.view.visible[1] == data.size
    qtbot.keyClicks(click(rig, data.size - 1), "2a")
    rig.settle()
    assert (rig.session.selection.path, rig.session.selection.value) == ("level", 42)
    rig.hex.go_to(size - 1)
    rig.settle()
    assert (rig.session.selection.path, rig.hex.view.offset) == ("blob", size - 1)
    rig.hex.copy()
    rig.settle()
    assert "limit" in str(rig.errors[0])


def test_going_to_an_offset_puts_the_cursor_on_that_byte(qtbot, tmp_path):
    rig = WindowRig(qtbot, tmp_path)
    rig.open(three(id=1, blob=bytes(9000)), "kitchen.Three")
    rig.go("0x1234")
    view = rig.tab.hex.view
    assert rig.selected == "blob" and view.visible[0] <= view.offset == 0x1234 < view.visible[1]
