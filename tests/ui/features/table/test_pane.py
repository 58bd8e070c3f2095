import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from protoloupe.ui.features.table import model as model_module
from protoloupe.ui.features.table import rows_page
from tests.analysis.table.test_table import examples, review
from tests.ui.window_rig import Stall, three

REVIEWS = [review(b"fine", 3), review(b"brokn", 1), review(b"spam", 5), review(b"good", 4)]


def cells(rig, pane):
    def texts():
        return [[model.index(row, column).data() for column in range(model.columns)] for row in range(model.rows)]

    model = pane.model
    while "…" in str(texts()):  # a row that was slow to read comes from a job
        rig.settle()
    return texts()


def titles(pane):
    return [pane.model.headerData(at, Qt.Orientation.Horizontal) for at in range(pane.model.columns)]


def open_children(rig, open_view, *children):
    rig.open(three(children=children), "kitchen.Three")
    return open_view("Ctrl+6")


def test_keys_typed_before_the_first_rows_wait_for_them(rig, monkeypatch):
    rig.open(examples(*REVIEWS), "tensorflow.Example")
    stall, arrange = Stall(), rows_page.arrange
    monkeypatch.setattr(rows_page, "arrange", lambda *arguments: stall() or arrange(*arguments))
    rig.press("Ctrl+6", "Down", "Down", "Right", settles=False)
    stall.released.set()
    rig.settle()
    assert rig.tab.views.shown.sheet.currentIndex().data() == "spam"


def test_fix_one_record_delete_another_and_save(rig, open_view, qtmodeltester):
    path = rig.open(examples(*REVIEWS), "tensorflow.Example")
    before = rig.selected
    pane = open_view("Ctrl+6")
    assert (rig.selected, titles(pane)) == (before, ["stars", "text"])
    qtmodeltester.check(pane.model)
    rig.press("Down", "Right")
    assert rig.selected == '[1].features.feature["text"].bytes_list.value[0]'
    rig.press("Return")
    rig.answer("broken")
    rig.press("Down", "Delete")
    assert cells(rig, pane) == [["3", "fine"], ["1", "broken"], ["4", "good"]]
    assert pane.sheet.currentIndex().data() == "good"
    rig.press("Ctrl+S")
    assert path.read_bytes() == examples(REVIEWS[0], review(b"broken", 1), REVIEWS[3])


def test_a_save_takes_what_is_still_being_typed(rig, open_view):
    path = rig.open(three(children=[{"id": 1}]), "kitchen.Three")
    open_view("Ctrl+6")
    rig.press("F2")
    rig.type("7")
    rig.press("Ctrl+S")
    assert path.read_bytes() == three(children=[{"id": 7}])


def test_the_current_cell_follows_the_tree(rig, open_view):
    pane = open_children(rig, open_view, {"id": 1}, {"id": 2, "deltas": [5, 6]})
    rig.go("children[1].deltas[1]")
    assert pane.sheet.currentIndex().data() == "[5, 6]"
    assert rig.selected == "children[1].deltas[1]"


def test_following_selects_one_cell_though_ctrl_is_held(rig):
    rig.open(three(children=[{"id": 1}, {"id": 2}]), "kitchen.Three")
    rig.go("children[1].id")
    QTest.keyClick(rig.window.windowHandle(), Qt.Key.Key_6, Qt.KeyboardModifier.ControlModifier)
    rig.settle()
    rig.press("Delete")
    assert rig.data == three(children=[{"id": 1}])


def test_a_bad_value_is_explained_and_a_line_break_survives_editing(rig, open_view):
    pane = open_children(rig, open_view, {"id": 1, "display_name": "a\nb"})
    rig.enter("x")
    assert '"x"' in pane.rows.notice.text()
    rig.press("Right", "F2", "End")
    rig.answer("c")
    assert rig.data == three(children=[{"id": 1, "display_name": "a\nbc"}])


def test_what_is_too_long_for_one_line_is_not_edited(rig, open_view):
    pane = open_children(rig, open_view, {"display_name": "x" * 5000, "tags": ["y" * 4000] * 9})
    for _ in range(2):
        pane.rows.say()
        rig.press("F2")
        assert "field editor" in pane.rows.notice.text()
        assert QApplication.focusWidget() is pane.sheet
        rig.press("Right")


def test_a_cell_of_a_row_that_was_slow_to_read_can_be_edited(rig, open_view, monkeypatch):
    monkeypatch.setattr(model_module, "_FRAME_BUDGET", -1)
    pane = open_children(rig, open_view, *({"id": at + 1} for at in range(200)))
    pane.sheet.go_to(150, 0)
    rig.until(lambda: pane.sheet.currentIndex().data() == "151")
    rig.enter("5")
    assert pane.sheet.currentIndex().data() == "5"


def test_a_column_is_added_when_its_row_comes_into_sight(rig, open_view):
    children = [{"id": 1}] * 1000
    children[500] = {"word": "rare"}
    pane = open_children(rig, open_view, *children)
    assert titles(pane) == ["id"]
    pane.sheet.go_to(500, 0)
    rig.until(lambda: titles(pane) == ["id", "word"])


def test_deleting_every_row_and_undoing(rig, open_view):
    pane = open_children(rig, open_view, {"id": 1}, {"id": 2})
    rig.press("Ctrl+A", "Delete")
    assert (rig.data, pane.model.rows) == (b"", 0)
    rig.press("Ctrl+Z")
    assert cells(rig, pane) == [["1"], ["2"]]


def test_a_hidden_table_catches_up(rig, open_view):
    pane = open_children(rig, open_view, {"id": 1}, {"id": 2})
    rig.press("Ctrl+0")
    rig.session.edit("Delete", lambda document: document.delete("children[0]"))
    rig.settle()
    rig.press("Ctrl+6")
    assert cells(rig, pane) == [["2"]]


def test_with_no_list(rig, open_view):
    rig.open(three(id=1, tags=["a"]), "kitchen.Three")
    rig.press("Ctrl+9")
    pane = open_view("Ctrl+6", "id")
    assert "Select a repeated field" in pane.rows.notice.text()
    rig.go("tags")
    assert cells(rig, pane) == [["a"]]


def test_copied_formulas_stay_text(rig, open_view):
    open_children(rig, open_view, {"id": -1, "display_name": "=1"}, {"id": 2, "display_name": '"=1"'})
    rig.press("Ctrl+A", "Ctrl+C")
    assert QApplication.clipboard().text() == '-1\t\'=1\n2\t"""=1"""'


def test_export_by_the_files_name(rig, open_view, choose, tmp_path):
    pane = open_children(rig, open_view, {"id": 1}, {"id": 2})
    for name in ("t.csv", "t.jsonl"):
        choose(tmp_path / name)
        pane.export_requested.emit()
        rig.settle()
    assert (tmp_path / "t.csv").read_text().split() == ["id", "1", "2"]
    assert [json.loads(line)["id"] for line in (tmp_path / "t.jsonl").read_text().splitlines()] == [1, 2]


@pytest.mark.parametrize(
    ("key", "left"),
    [
        ("Ctrl+Shift+End", [1, 2]),
        ("Ctrl+Shift+Home", [4, 5]),
        ("Ctrl+Shift+Down", [1, 2, 5]),
        ("Shift+Up", [1, 4, 5]),
        ("Shift+PgDown", [1, 2]),
        ("Shift+End", [1, 2, 4, 5]),
        ("Ctrl+End", [1, 2, 3, 4]),
        ("Ctrl+Up", [1, 3, 4, 5]),
    ],
)
def test_delete_takes_the_rows_that_the_keys_went_over(rig, open_view, key, left):
    def children(ids):
        return [{"id": each, "word": "w"} for each in ids]

    pane = open_children(rig, open_view, *children(range(1, 6)))
    rig.press("Down")
    rig.go("children[2].id")
    pane.sheet.setFocus()
    rig.press(key, "Delete")
    assert rig.data == three(children=children(left))


def test_an_empty_list_with_no_schema_is_no_fault(rig, open_view):
    rig.open(b"\x08\x01\x10\x02", raw=True)
    rig.go("5[]")
    rig.press("Ctrl+6")
    assert (rig.selected, rig.tab.views.shown.model.rows) == ("5[]", 0)
