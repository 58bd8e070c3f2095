"""Wildcard paths in the window. Google's runtime says what the bytes should be."""

import pytest

from protoloupe.ui.features.edit.many_values import ManyValuesDialog
from tests.ui.window_rig import three


def family(*words):
    return three(children=[{"id": at + 1, "children": [{"word": word}] * 2} for at, word in enumerate(words)])


@pytest.fixture
def dialog(rig):
    rig.open(family("a", "b", "c"), "kitchen.Three")
    rig.go("children[1].children[0].word")
    rig.workspace.run_action("edit.many")
    return rig.window.findChild(ManyValuesDialog)


def apply(qtbot, dialog, button):
    with qtbot.waitSignal(dialog.accepted):
        button.click()


def test_the_selected_field_is_deleted_in_every_element_as_one_step(qtbot, rig, dialog):
    assert dialog.path.text() == "children[*].children[*].word"
    apply(qtbot, dialog, dialog.delete_button)
    assert rig.data == family(None, None, None)
    rig.workspace.run_action("edit.undo")
    qtbot.waitUntil(lambda: rig.data == family("a", "b", "c"))


def test_a_condition_and_an_expression(qtbot, rig, dialog):
    dialog.where.setText("id > 1")
    dialog.value.setText("'user' || id")
    dialog.is_expression.setChecked(True)
    apply(qtbot, dialog, dialog.set_button)
    assert rig.data == family("a", "user2", "user3")


@pytest.mark.parametrize(
    ("path", "where", "said"),
    [
        ("children[*].wrod", "", "did you mean word"),
        ("children", "", "[*]"),
        ("children[*].word", "id > 9", "No element"),
    ],
)
def test_a_mistake_is_explained_and_can_be_mended(qtbot, rig, dialog, path, where, said):
    dialog.path.setText(path), dialog.where.setText(where)
    dialog.delete_button.click()
    qtbot.waitUntil(lambda: said in dialog.remark.text())
    assert rig.data == family("a", "b", "c")
    dialog.path.setText("children[*].children[*].word"), dialog.where.clear()
    apply(qtbot, dialog, dialog.set_button)
    assert rig.data == family("", "", "")
