"""The toolbar, Back and Forward, notices and the row of tabs."""

from importlib import resources

from PySide6.QtWidgets import QApplication

from protoloupe.ui.shell.action_registry import VIEWS
from protoloupe.ui.widgets.icons import icon_pixmap
from tests.ui.window_rig import three

THREE = "kitchen.Three"
DATA = three(id=1, children=[{"id": 2}, {"id": 3}, {"id": 4}], samples=[1.5])


def buttons(rig):
    return rig.window.menus.toolbars[rig.session].buttons


def test_every_icon_draws_something(qapp):
    names = {each.name.removesuffix(".svg") for each in (resources.files("protoloupe.resources") / "icons").iterdir()}
    assert {view.icon for view in VIEWS} <= names
    for name in names:
        image = icon_pixmap(name, "#ff0000", 2.0).toImage()
        assert "#ffff0000" in {f"#{image.pixel(x, y):08x}" for x in range(40) for y in range(40)}, name


def test_the_toolbar_runs_commands_and_dims_what_does_not_apply(rig):
    rig.open(DATA, THREE)
    rig.go("id"), rig.enter("9"), rig.click(buttons(rig)["edit.undo"])
    assert (rig.data, buttons(rig)["edit.undo"].isEnabled()) == (DATA, False)
    array = buttons(rig)["view.array"]
    rig.until(lambda: not array.isEnabled())
    assert "needs a tensor" in array.toolTip()
    rig.go("samples"), rig.until(array.isEnabled), rig.click(array)
    assert [name for name, each in buttons(rig).items() if each.isChecked()] == ["view.array"]


def test_back_and_forward_pass_over_steps_and_what_was_deleted(rig):
    def after(key):
        rig.press(key)
        return rig.tab.views.current.key, rig.selected

    rig.open(DATA, THREE)
    rig.go("id"), rig.press("Down"), rig.go("children[2]"), rig.go("children[0].id"), rig.press("Ctrl+4")
    assert after("Alt+Left") == ("tree", "children[0].id")
    rig.session.edit("Delete", lambda document: document.delete("children[1]")), rig.settle()
    assert after("Alt+Left") == ("tree", "children")
    assert after("Alt+Right") == ("tree", "children[0].id")
    assert after("Alt+Right") == ("sizes", "children[0].id")
    assert not buttons(rig)["go.forward"].isEnabled()


def test_one_notice_shows_with_a_count_of_the_rest(rig):
    def in_sight():
        return [(bar.label.text(), bar.more.isVisible() and bar.more.text()) for bar in bars if bar.isVisible()]

    rig.open(DATA, THREE)
    bars = [rig.workspace.show_bar(key, key, session=None if key == "b" else rig.session) for key in "abc"]
    assert in_sight() == [("c", "2 more ›")]
    rig.click(bars[2].more)
    assert in_sight() == [("b", "2 more ›")]
    rig.tree.setFocus(), rig.press("Shift+F8", "Shift+F8")
    assert bars[0].isAncestorOf(QApplication.focusWidget())
    bars.pop(0).dismiss(), bars.pop(0).dismiss()
    assert in_sight() == [("c", False)]


def test_many_tabs_keep_their_titles_and_have_a_list(rig):
    for number in range(12):
        rig.open(DATA, THREE, f"a-rather-long-name-{number}.bin")
    bar = rig.workspace.tabs.tabBar()
    assert bar.tabRect(3).width() > bar.fontMetrics().horizontalAdvance(bar.tabText(3))
    rig.press("Ctrl+Shift+L"), rig.answer("name-3")
    assert rig.session.state.name == "a-rather-long-name-3.bin"
