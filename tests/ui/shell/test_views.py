"""Views: switching among them, the panes that go with them, and text that is typed in one."""

import itertools
import sys

import pytest
from PySide6.QtWidgets import QApplication

from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.shell import view_area
from protoloupe.ui.shell.action_registry import VIEWS
from tests.ui.window_rig import three

THREE = "kitchen.Three"


@pytest.fixture
def path(rig):
    return rig.open(three(id=1, children=[{"id": 2}, {"id": 3}], samples=[1.5]), THREE)


def in_sight(rig):
    parts = {"tree": rig.tree, "view": rig.tab.views.shown, "editor": rig.tab.inspector, "bottom": rig.tab.panes}
    return {name for name, part in parts.items() if part and part.isVisible()}


def test_a_view_fills_the_main_area_and_shares_the_selection(rig, path):
    rig.go("children[0].id"), rig.press("Ctrl+6")
    assert in_sight(rig) == {"view"}
    rig.press("Down", "Ctrl+0")
    assert (in_sight(rig), rig.selected) == ({"tree", "editor", "bottom"}, "children[1].id")
    assert rig.tree.hasFocus()


def test_a_view_stands_beside_the_tree(rig, path):
    rig.press("Ctrl+4", "Ctrl+9")
    assert in_sight(rig) == {"tree", "view"}
    rig.press("F6")
    assert rig.tab.header.isAncestorOf(QApplication.focusWidget())
    rig.press("F6", "Ctrl+9")
    assert rig.tab.views.shown.isAncestorOf(QApplication.focusWidget())


def test_a_view_that_does_not_apply_says_why(rig, path):
    rig.go("id"), rig.press("Ctrl+5")
    assert rig.tab.views.current.key == "tree"
    assert "needs a tensor" in rig.status_message


def test_each_view_remembers_which_panes_were_collapsed(rig, path):
    rig.press("Ctrl+1", "Ctrl+J", "F9")
    assert (in_sight(rig), rig.tree.hasFocus()) == ({"tree"}, True)
    rig.press("Ctrl+4", "Ctrl+2")
    assert in_sight(rig) == {"view", "bottom"}
    rig.press("Ctrl+0")
    assert in_sight(rig) == {"tree"}
    rig.press("F9")
    assert rig.tab.inspector.width() > 200


def test_editing_a_value_brings_the_tree_into_sight(rig, path):
    rig.go("id"), rig.press("Ctrl+4"), rig.enter("7")
    assert rig.data == three(id=7, children=[{"id": 2}, {"id": 3}], samples=[1.5])


class Typed(ViewWidget):
    """A view whose text is the new id."""

    text = ""

    def __init__(self, workspace, session):
        super().__init__()
        self.session = session

    @property
    def is_typing(self):
        return bool(self.text)

    def discard_typing(self):
        self.text = ""

    def apply_typing(self, done):
        def applied(result):
            self.text = ""
            done(True)

        self.session.edit("Set", lambda document: document.set("id", self.text), applied, lambda error: done(False))


def type_in_a_view(rig, text):
    rig.tab.show_view(View("typed", "Typed", "Typed", "text", "", Typed))
    rig.tab.views.shown.text = text
    return rig.tab.views.shown


@pytest.mark.parametrize("key", ["Ctrl+0", "Ctrl+S"])
def test_typed_text_is_applied_first_or_stops_the_command(rig, key):
    path = rig.open(three(id=1), THREE)
    view = type_in_a_view(rig, "x")
    rig.press(key)
    assert (view.isVisible(), view.text, rig.data) == (True, "x", three(id=1))
    view.text = "5"
    rig.press(key)
    assert (path.read_bytes() if key == "Ctrl+S" else rig.data) == three(id=5)


@pytest.mark.parametrize("key", ["Ctrl+W", "Ctrl+Q"])
def test_closing_asks_before_it_loses_typed_text(rig, key):
    rig.open(three(id=1), THREE)
    view = type_in_a_view(rig, "x")
    with rig.answering("Cancel"):
        rig.press(key)
    assert (view.isVisible(), view.text) == (True, "x")
    with rig.answering("Discard the Text"):
        rig.press(key)
    assert not rig.workspace.sessions


def calls_made(work):
    """A measure of work that the machine's speed does not change."""
    count = itertools.count()
    sys.setprofile(lambda *event: next(count))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(count)


SHAPES = {
    "a message in many parts": (three(child={"id": 1, "display_name": "a"}), THREE, "child"),
    "a value that is set many times": (three(id=1), THREE, "id"),
    "a list": (three(children=[{"child": {"id": 1}}]), THREE, "children"),
    "packed runs": (three(samples=[1.5], id=1), THREE, "samples"),
    "no schema": (three(child={"id": 1}), None, ""),
}


@pytest.mark.parametrize(("unit", "type_name", "path"), SHAPES.values(), ids=SHAPES)
def test_telling_what_applies_takes_little_work_in_any_document(rig, monkeypatch, unit, type_name, path):
    rig.open(unit * 500, type_name)
    rig.session.select(path), rig.settle()
    monkeypatch.setattr(view_area, "_ANSWER_SECONDS", 0)  # so all that counts is the work before a report

    def ask():
        for view in VIEWS:
            view_area.why_not(view, rig.session, rig.session.selection)
        rig.window.menus.refresh()

    ask()  # for the imports
    assert calls_made(ask) < 10_000
