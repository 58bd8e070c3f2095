import base64

import pytest
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication, QLabel

from protoloupe.schema.registry import Registry
from protoloupe.ui.core import images
from protoloupe.wire import codec
from tests.ui.features.inspector.rig import Rig
from tests.ui.features.inspector.test_editing import parsed, three, type_into

LEFT = Qt.MouseButton.LeftButton


def readings(rig):
    return {option.text(): value.text() for option, value in rig.inspector.interpretations.rows if option.isVisible()}


def choose(rig, title):
    option = next(
        option for option, _ in rig.inspector.interpretations.rows if option.text() == title and option.isVisible()
    )
    rig.qtbot.keyClick(option, Qt.Key.Key_Space)
    rig.settle()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("08feffffffffffffffff01", {"Unsigned": "18446744073709551614", "Signed": "-2"}),
        ("0805", {"Unsigned": "5", "Zigzag": "-3"}),
        ("0d0000c03f", {"Float": "1.5"}),
        ("0a026869", {"Text": '"hi"', "Message": "13: 105"}),
        ("0a040102ac02", {"Packed varints": "1, 2, 300"}),
        ("0a080000803f00000040", {"Packed floats": "1.0, 2.0"}),
    ],
)
def test_other_readings_are_offered_with_their_values(qtbot, data, expected):
    rig = Rig(qtbot, bytes.fromhex(data))
    rig.select("1")
    assert expected.items() <= readings(rig).items()


def test_a_field_is_named_and_edited_in_the_chosen_reading(qtbot):
    rig = Rig(qtbot, bytes.fromhex("08051001"))
    inspector = rig.select("1")
    type_into(rig, inspector.name, "delta")
    choose(rig, "Zigzag")
    assert (inspector.title.text(), inspector.signature.text()) == ("delta", "sint64, field 1")
    type_into(rig, inspector.value, "-4")
    assert rig.data.hex() == "08071001"
    qtbot.mouseClick(inspector.interpretations.reset, LEFT)
    rig.settle()
    assert (inspector.title.text(), inspector.value.editor.text()) == ("delta", "7")
    for name, cause in [("delta", "taken by field 1"), ("2 x", "letters")]:
        type_into(rig, rig.select("2").name, name)
        assert cause in inspector.name.problem.text()


def test_a_declared_string_opens_as_the_message_in_its_base64(qtbot):
    rig = Rig(qtbot, three(display_name="CJYBEgVoZWxsbw=="), "kitchen.Three")
    rig.select("display_name")
    choose(rig, "Strict in base64")
    type_into(rig, rig.select("display_name.key").value, "151")
    assert base64.b64decode(parsed(rig).display_name) == b"\x08\x97\x01\x12\x05hello"


def test_state_comment_wire_and_declaration(qtbot):
    rig = Rig(qtbot, bytes.fromhex("0801 0800 12026869 6807"), "kitchen.Two")
    inspector = rig.select("name")
    assert (inspector.state.text(), inspector.comment.text()) == ("Set.", "What people call it.")
    assert [part[1:] for part in inspector.wire.parts] == [
        ("Tag", "12", "field 2, length-delimited"),
        ("Length", "02", "2 bytes"),
        ("Payload", "68 69", ""),
    ]
    assert inspector.declared.text() == "Declared in Two"
    with qtbot.waitSignal(inspector.action_requested) as asked:
        qtbot.mouseClick(inspector.declared, LEFT)
    assert asked.args == ["schema.definition"]
    assert rig.select("id").state.text() == "Set to its default."
    assert "Overridden" in rig.select("1[0]").state.text()
    assert "Unknown to the schema" in rig.select("13").notes.lines[0].text()


def test_damage_is_explained_and_removed(qtbot):
    rig = Rig(qtbot, bytes.fromhex("08010f01"))
    inspector = rig.select("!damage")
    assert "wire type 7" in inspector.cause.text()
    qtbot.mouseClick(inspector.remove, LEFT)
    assert rig.data.hex() == "0801"


def test_lists_and_absent_messages_are_added_to(qtbot):
    rig = Rig(qtbot, three(tags=["a"]), "kitchen.Three")
    assert rig.select("tags").state.text() == "1 item in 3 B."
    qtbot.mouseClick(rig.inspector.add, LEFT)
    rig.settle()
    assert rig.session.selection.path == "tags[1]"
    qtbot.mouseClick(rig.select("child").add, LEFT)
    assert rig.data == three(tags=["a", ""], child={})


def png(width, height):
    image, buffer = QImage(width, height, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor("red"))
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def test_an_image_is_previewed_within_limits(qtbot, monkeypatch):
    rig = Rig(qtbot, three(blob=png(3000, 30), child={"blob": png(100, 1000)}), "kitchen.Three")
    picture = rig.select("blob").image.picture
    assert picture.caption == "PNG image, 3,000 × 30"
    assert picture.image.width() == 1024 and picture.image.pixelColor(5, 5) == QColor("red")
    monkeypatch.setattr(images, "MAX_PIXELS", 99_999)
    picture = rig.select("child.blob").image.picture
    assert picture.image.isNull() and "too large" in picture.caption
    assert not rig.select("child").image.isVisible()


def test_users_text_is_never_markup(qtbot, tmp_path):
    (tmp_path / "a.proto").write_text(
        'syntax = "proto3"; message M {\n// <img src=x> \u202e\nmap<string, string> m = 1; }', "utf-8"
    )
    entry = codec.encode_field(1, 2, "<i>\u202e".encode()) + codec.encode_field(2, 2, b"<b>x</b>")
    rig = Rig(qtbot, codec.encode_field(1, 2, entry), "M", registry=Registry.load([tmp_path]))
    inspector = rig.select('m["<i>\u202e"]')
    assert inspector.comment.text() == "<img src=x> \\u202e"
    for label in inspector.findChildren(QLabel):
        assert label.textFormat() == Qt.TextFormat.PlainText
        assert "\u202e" not in label.text() and "<i>" not in label.toolTip()


def test_tab_walks_the_controls_from_top_to_bottom(qtbot):
    rig = Rig(qtbot, bytes.fromhex("0a0200ff1001"))
    rig.select("2")
    inspector = rig.select("1")
    inspector.setFocus()
    tops = []
    while inspector.isAncestorOf(focused := QApplication.focusWidget()):
        assert focused.accessibleName() or focused.text()
        tops.append(focused.mapTo(inspector, focused.rect().topLeft()).y())
        qtbot.keyClick(focused, Qt.Key.Key_Tab)
    assert len(tops) >= 5 and tops == sorted(tops)


def test_a_text_editor_is_as_high_as_its_lines_from_the_first(qtbot):
    rig = Rig(qtbot, three(blob=bytes(range(60)), word="a", display_name="a\n" * 99), "kitchen.Three")
    heights = {}
    for path in ("blob", "word", "display_name"):
        control = rig.select(path).value.editor.control
        heights[path] = control.height() // control.fontMetrics().height()
        assert control.verticalScrollBar().isVisible() == (path == "display_name")
    assert heights["word"] == 1 < heights["blob"] < heights["display_name"] == 10
