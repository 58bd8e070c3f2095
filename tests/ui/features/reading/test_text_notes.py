import pytest

from protoloupe.schema.registry import Registry
from protoloupe.ui.features.diff.opening import compare_files

THREE = "kitchen.Three"


@pytest.mark.parametrize(
    ("content", "type_name", "words"),
    [
        (b'{"id": 1}\n{"zzz": 2}\n', THREE, "is not shown: [1]: kitchen.Three has no field zzz"),
        (b"id: 1\nid: 2\n", THREE, "Note: line 2: id is given twice"),
        (b"# proto-message: a.B\nir_version: 1\ngraph { name: 'g' }\n", None, "onnx.ModelProto is a guess"),
    ],
)
def test_a_note_on_the_text_raises_a_bar(qtbot, rig, content, type_name, words):
    rig.open(content, type_name, "some.txt")
    qtbot.waitUntil(lambda: bool(rig.bar("unread")))
    assert words in rig.bar("unread").label.text()


def test_the_stated_type_stays_when_the_schemas_change(rig, tmp_path):
    (tmp_path / "own.proto").write_text('syntax = "proto3"; package acme; message User { string name = 1; }')
    rig.open(b"# proto-file: own.proto\n# proto-message: acme.User\nname: 'a'\n", None, "user.txtpb")
    rig.workspace.set_registry(Registry())
    rig.settle()
    assert rig.workspace.session.document.message_type.full_name == "acme.User"


def test_compare_lists_unknown_names_and_does_not_copy_them(qtbot, rig, tmp_path):
    rig.open(b"children { id: 1 up { scale: 2 } }\n", THREE, "old.txtpb")
    (tmp_path / "new.txtpb").write_text("children { id: 1 up { scale: 4 } }\n")
    compare_files(rig.workspace, rig.workspace.session, tmp_path / "new.txtpb")
    qtbot.waitUntil(lambda: rig.workspace.tabs.count() == 3)
    diff = rig.workspace.tabs.currentWidget()
    qtbot.waitUntil(lambda: diff.status.text() == "1 changed")
    assert (diff.view.row.path, diff.view.row.new.text) == ("children[0].up.scale", "4")
    assert not any(button.isEnabled() for button in diff.copy_buttons)
