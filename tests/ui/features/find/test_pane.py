import gzip
import itertools
import sys

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from protoloupe.analysis.search import regexes
from protoloupe.ui.core import streamed_table
from protoloupe.ui.features.find import pane as pane_module
from protoloupe.ui.features.find.box import find_box
from tests.kitchen import saved
from tests.ui.features.streamed_results import MESSAGE, Three, listed
from tests.ui.window_rig import Stall, three


@pytest.fixture
def rig(rig):
    rig.open(MESSAGE.SerializeToString(), "kitchen.Three", "old.bin")
    return rig


@pytest.fixture
def workspace(rig):
    return rig.workspace


def search(qtbot, workspace, text):
    workspace.run_action("find.find")
    box = find_box(workspace)
    qtbot.keyClicks(box, text)
    qtbot.keyClick(box, Qt.Key.Key_Return)
    listed(qtbot, box.pane().view)
    return box.pane()


def test_matches_are_listed_and_visited_in_turn(qtbot, qtmodeltester, workspace):
    session, pane = workspace.session, search(qtbot, workspace, "cat")
    qtmodeltester.check(pane.view.results)
    visited = [session.selection.path]
    for action in ("find.next", "find.next", "find.next", "find.previous"):
        workspace.run_action(action)
        visited.append(session.selection.path)
    assert visited == ["display_name", "children[0].word", "children[2].word", "display_name", "children[2].word"]
    assert pane.status.text() == "3 of 3 matches"
    pane.match_case.setChecked(True)
    assert listed(qtbot, pane.view) == ["children[0].word", "children[2].word"]
    session.select("children[2]")
    pane.in_selection.setChecked(True)
    assert listed(qtbot, pane.view) == ["children[2].word"]


def test_next_goes_on_after_the_current_match_is_edited_away(qtbot, workspace):
    session, pane = workspace.session, search(qtbot, workspace, "cat")
    workspace.run_action("find.next")
    session.edit("Set", lambda document: document.set("children[0].word", "cow"))
    qtbot.waitUntil(lambda: not session.is_editing)
    workspace.run_action("find.next")
    assert listed(qtbot, pane.view) == ["display_name", "children[2].word"]
    assert session.selection.path == "children[2].word"


def test_a_bad_query_and_the_limit_are_explained(qtbot, workspace, monkeypatch):
    monkeypatch.setattr(streamed_table, "MAX_ROWS", 2)
    pane = search(qtbot, workspace, "cat")
    assert pane.status.text() == "1 of 2 matches. Stopped at the limit of 2"
    pane.mode.setCurrentText("Hex bytes")
    assert not listed(qtbot, pane.view)
    assert "is not bytes" in pane.status.text()


def test_replace_all_makes_what_it_previews_as_one_step(qtbot, workspace):
    document, pane = workspace.session.document, search(qtbot, workspace, "cat")
    workspace.run_action("find.replace")
    qtbot.keyClicks(pane.replacement, "fox")
    assert not pane.replace_button.isEnabled()
    qtbot.waitUntil(pane.replace_button.isEnabled)
    assert [row.new for row in pane.view.results.rows] == ["<b>fox</b>", "fox", "a fox"]
    assert not document.is_modified
    pane.replace_button.click()
    qtbot.waitUntil(lambda: len(document.history.done) == 1)
    assert saved(document) == MESSAGE.SerializeToString().replace(b"cat", b"fox").replace(b"Cat", b"fox")


def test_a_match_deep_in_a_value_gets_the_hex_cursor(qtbot, rig):
    data = three(id=1, blob=bytes(5000) + b"needle" + bytes(5000))
    rig.open(data, "kitchen.Three")
    search(qtbot, rig.workspace, "needle")
    rig.settle()
    rig.press("Ctrl+1")
    view = rig.tab.hex.view
    assert rig.selected == "blob" and view.visible[0] <= view.offset == data.index(b"needle") < view.visible[1]


def test_the_keyboard_alone_copies_a_match_replaces_and_returns_to_the_tree(qtbot, rig):
    pane = search(qtbot, rig.workspace, "dog")
    pane.setFocus()
    rig.press("Ctrl+C", "Return")
    assert QApplication.clipboard().text() == "children[1].word\tdog" and rig.tree.hasFocus()
    rig.press("Ctrl+H")
    rig.type("fox")
    rig.until(pane.replace_button.isEnabled)
    rig.press("Tab", "Return", "Escape")
    assert Three.FromString(rig.data).children[1].word == "fox" and rig.tree.hasFocus()


def test_a_slow_regular_expression_is_stopped(qtbot, rig, monkeypatch):
    attempts, attempt = [], regexes._with_growing_timeout
    monkeypatch.setattr(regexes, "_TIMEOUTS", itertools.repeat(0.01))  # so that only Stop can end it
    monkeypatch.setattr(regexes, "_with_growing_timeout", lambda work: attempts.append(work) or attempt(work))
    rig.open(three(word="a" * 80 + "!"), "kitchen.Three")
    box = find_box(rig.workspace)
    pane = box.pane()
    pane.mode.setCurrentText("Regular expression")
    box.setText("(a|aa)+$")
    rig.until(lambda: attempts)
    rig.click(pane.stop_button)
    assert not listed(qtbot, pane.view) and pane.status.text() == "Stopped"


def test_only_ticked_rows_are_replaced_and_binary_ones_start_unticked(qtbot, qtmodeltester, rig):
    rig.open(three(tags=["cat", "a cat", "cats"], blob=b"\0\xffcat"), "kitchen.Three")
    pane = search(qtbot, rig.workspace, "cat")
    rig.press("Ctrl+H")
    rig.until(pane.replace_button.isEnabled)
    assert pane.replace_button.text() == "Repl&ace These (3)"
    view, paths = pane.view, listed(qtbot, pane.view)
    qtmodeltester.check(view.results)
    cell = view.visualRect(view.results.index(paths.index("tags[0]"), 2))
    rig.click(view.viewport(), QPoint(cell.left() + 10, cell.center().y()))
    view.choose(paths.index("tags[2]"))
    view.setFocus()
    rig.press("Space", "Ctrl+H")
    rig.type("fox")  # the ticks outlast a new preview
    rig.until(pane.replace_button.isEnabled)
    rig.click(pane.replace_button)
    assert rig.data == three(tags=["cat", "a fox", "cats"], blob=b"\0\xffcat")
    rig.until(lambda: len(listed(qtbot, view)) == 3)
    assert not pane.replace_button.isEnabled()
    view.results.toggle(listed(qtbot, view).index("blob"))
    rig.click(pane.replace_button)
    assert rig.data == three(tags=["cat", "a fox", "cats"], blob=b"\0\xfffox")


@pytest.mark.skipif(sys.platform == "darwin", reason="Option types characters")
def test_the_mnemonic_of_a_disabled_button_types_nothing(qtbot, rig, monkeypatch):
    stall, preview = Stall(), pane_module.preview
    monkeypatch.setattr(pane_module, "preview", lambda *arguments: stall() or preview(*arguments))
    pane = search(qtbot, rig.workspace, "dog")
    rig.press("Ctrl+H", "x", "Alt+A", settles=False)
    assert pane.replacement.text() == "x"
    alt_gr = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
    QTest.sendKeyEvent(QTest.KeyAction.Click, pane.replacement, Qt.Key.Key_At, "@", alt_gr)
    stall.released.set()
    rig.until(pane.replace_button.isEnabled)
    rig.press("Alt+A")
    rig.until(lambda: Three.FromString(rig.data).children[1].word == "x@")


def test_a_field_that_cannot_be_unpacked_is_named_beside_the_count(qtbot, rig):
    rig.open(Three(blob=gzip.compress(bytes(range(256)))[:100]).SerializeToString(), "kitchen.Three", "cut.bin")
    pane = search(qtbot, rig.workspace, "nobody")
    assert pane.status.text() == "No matches"
    pane.unpack.setChecked(True)
    listed(qtbot, pane.view)
    assert pane.status.text().startswith("No matches. 1 field could not be unpacked, first blob: ")
