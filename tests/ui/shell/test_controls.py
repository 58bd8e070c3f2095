"""What holds for every action and every control."""

from collections import Counter

import pytest
import shiboken6
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAccessible, QKeySequence, QTextDocument
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from protoloupe.schema.registry import Registry
from protoloupe.ui.shell.action_registry import ACTIONS
from protoloupe.ui.shell.menus import keys_of
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.quick_pick import Choice, Chooser
from tests.support import PROJECT
from tests.ui.window_rig import WindowRig, three

THREE = "kitchen.Three"
HOSTILE = "<b>a</b>&x\x1b[31m\u202e"
VIEWS = {
    "find.replace": "id",
    "view.sizes": "",
    "view.table": "children",
    "view.array": "samples",
    "schema.browse": "",
}


def test_no_two_actions_share_a_key_or_an_id(qapp):
    used = Counter(key.toString() for action in ACTIONS for key in keys_of(action))
    used.update(f"named {key}" for action in ACTIONS for key in action.keys if isinstance(key, str))
    used.update(action.id for action in ACTIONS)
    assert [name for name, count in used.items() if count > 1] == []


def test_no_two_items_of_a_menu_share_a_mnemonic(qapp):
    used = Counter((action.menu, QKeySequence.mnemonic(action.title).toString()) for action in ACTIONS)
    assert [key for key, count in used.items() if count > 1 and key[1]] == []


def test_the_manual_lists_every_named_key():
    manual = (PROJECT / "docs" / "window.md").read_text("utf-8")
    first_keys = [action.keys[0] for action in ACTIONS if action.keys]
    assert [key for key in first_keys if isinstance(key, str) and key not in manual] == []


def test_the_palette_runs_a_command(rig):
    before = QApplication.palette()
    rig.press("Ctrl+Shift+P"), rig.answer("dark")
    assert theme.colours() is theme.DARK
    QApplication.setPalette(before)


def test_f6_visits_every_pane_and_comes_back(rig):
    rig.open(three(id=1), THREE)
    rig.go("id")
    for pane in (rig.tab.inspector, rig.tab.hex, rig.tab.header, rig.tree):
        rig.press("F6")
        assert pane.isAncestorOf(QApplication.focusWidget())


def test_every_control_has_an_accessible_name(rig):
    rig.open(three(id=1, children=[{"id": 2}], samples=[1.5]), THREE)
    nameless = set()
    for view, path in VIEWS.items():
        rig.session.select(path), rig.run(view)
        for widget in rig.window.findChildren(QWidget):
            takes_keys = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
            named = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
            if widget.isVisible() and takes_keys and not named:
                nameless.add(f"{type(widget).__name__} in {type(widget.parent()).__name__}")
    assert nameless == set()


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


@pytest.mark.parametrize("view", VIEWS)
def test_painting_asks_for_no_more_painting(rig, view):
    rig.open(three(id=1, children=[{"id": 2}], samples=[1.5]), THREE)
    rig.session.select(VIEWS[view]), rig.run(view)
    for _ in range(200):  # a new pane is painted a few times as its layout settles
        QApplication.processEvents()
    counter = PaintCounter(rig.window)
    for widget in rig.window.findChildren(QWidget):
        widget.installEventFilter(counter)
    for _ in range(200):
        QApplication.processEvents()
    assert counter.count < 200


def as_shown(text):
    document = QTextDocument()
    document.setHtml(text)
    return document.toPlainText()


@pytest.mark.parametrize("path", ["", "words[0]", "words", "by_name", "by_name[0]"])
def test_markup_and_escapes_act_nowhere(qtbot, tmp_path, path):
    """In a value, a map's key, a schema's comment and a file's name."""
    proto = tmp_path / "hostile.proto"
    fields = f"// {HOSTILE}\nrepeated string words = 1; map<string, string> by_name = 2;"
    proto.write_text(f'syntax = "proto3";\n// {HOSTILE}\nmessage Hostile {{\n{fields} }}', "utf-8")
    rig = WindowRig(qtbot, tmp_path, Registry.load([proto]))
    text = bytes([len(HOSTILE.encode())]) + HOSTILE.encode()
    entry = b"\n" + text + b"\x12" + text
    rig.open(b"\n" + text + b"\x12" + bytes([len(entry)]) + entry, "Hostile", HOSTILE.replace("/", ""))
    rig.go("words[0]"), rig.enter("<i>b</i>")
    rig.session.select(rig.session.snapshot.root.get("by_name").rows()[0] if path == "by_name[0]" else path)
    tips = [index.siblingAtColumn(at).data(Qt.ItemDataRole.ToolTipRole) for index in rig.indexes() for at in (0, 1)]
    shown = [rig.window.windowTitle(), rig.workspace.tabs.tabText(0), *map(str, rig.rows(0, 1))]
    for view in ("view.changes", "view.sizes", "schema.browse"):
        rig.run(view)
        tips += [rig.workspace.tabs.tabToolTip(0), *(each.toolTip() for each in rig.window.findChildren(QWidget))]
        for label in rig.window.findChildren(QLabel):
            is_plain = label.textFormat() == Qt.TextFormat.PlainText
            (shown if is_plain else tips).append(label.text())
    assert any("<b>a</b>" in as_shown(tip) for tip in tips)
    assert [tip for tip in tips if "<b>a" in tip or "<i>b" in tip] == []
    assert [text for text in (*shown, *tips) if "\x1b" in text or "\u202e" in text] == []


def test_a_chooser_outlives_a_clicked_choice_that_waits(rig):
    alive = []

    def wait():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        alive.append(shiboken6.isValid(chooser))

    chooser = Chooser(rig.window, "Choose", [Choice("Wait", "", wait)])
    rig.click(chooser.list.viewport())
    assert (alive, QApplication.activePopupWidget()) == ([True], None)


def test_the_arrow_keys_stop_at_the_ends_of_a_chooser(rig):
    taken = []
    Chooser(rig.window, "Choose", [Choice(name, "", lambda name=name: taken.append(name)) for name in "abc"])
    rig.press("Up", "PgDown", "Down", "Up", "Return")
    assert taken == ["b"]
