import csv
import json
import struct

import pyarrow.parquet
import pytest
from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication

from protoloupe.analysis.query.sql_text import expression
from protoloupe.analysis.table import questions
from protoloupe.errors import QueryError
from protoloupe.tree.overrides import FieldOverride
from tests.analysis.table.test_table import examples
from tests.analysis.tensors.building import encoded
from tests.kitchen import varint
from tests.ui.features.table.test_pane import cells, open_children, titles
from tests.ui.window_rig import Stall, three

PEOPLE = [(3, "c"), (10, "a"), (1, "b"), (7, "a")]


def people(pairs):
    return [{"id": number, "word": word} for number, word in pairs]


def holds(rig, *pairs):
    return rig.data == three(children=people(pairs))


@pytest.fixture
def pane(rig, open_view):
    return open_children(rig, open_view, *people(PEOPLE))


def set_filter(rig, condition):
    rig.press("Ctrl+Shift+F")
    rig.answer(condition)
    rig.activate()  # with no display, a closed popup leaves no window active


def click_header(rig, pane, column):
    header = pane.sheet.horizontalHeader()
    rig.click(header.viewport(), QPoint(header.sectionViewportPosition(column) + 20, 8))


def ids(rig, pane):
    return [int(row[0]) for row in cells(rig, pane)]


def go_to_column(pane, title):
    pane.sheet.go_to(0, next(at for at, each in enumerate(titles(pane)) if each.endswith(title)))


def test_a_header_click_sorts_up_then_down_then_not_and_selects_no_column(rig, pane):
    for order, title in (([1, 3, 7, 10], "id ↑"), ([10, 7, 3, 1], "id ↓"), ([3, 10, 1, 7], "id")):
        click_header(rig, pane, 0)
        assert (ids(rig, pane), titles(pane)[0]) == (order, title)
        assert pane.sheet.selected_blocks() == [(range(1), range(1))]


def test_a_field_that_no_row_has_gets_a_column_and_is_set_in_the_matches(rig, pane):
    set_filter(rig, "id > 3")
    rig.run("table.add")
    rig.answer("display_name")
    rig.activate()
    rig.run("table.set")
    rig.answer("seen")
    assert rig.data == three(children=[each | {"display_name": "seen" * (each["id"] > 3)} for each in people(PEOPLE)])


def test_with_no_schema_columns_take_given_names_merge_a_lone_message_and_show_floats(rig, open_view):
    def record(score, *counts):
        items = b"".join(b"\x22\x02\x10" + bytes([count]) for count in counts)
        fields = b"\x19" + struct.pack("<d", score) + items + b"\x2a\x02\x08\x01"
        return varint(len(fields)) + fields

    rig.open(record(1.5, 4) + record(2.5, 5, 6) + record(3.5, 7), raw=True, layers=("delimited",))
    for path, name in (((3,), "score"), ((4,), "item"), ((4, 2), "count")):
        rig.session.edit("Naming", lambda document, at=path, to=name: document.set_override(at, FieldOverride(name=to)))
    rig.settle()
    pane = open_view("Ctrl+6")
    assert titles(pane) == ["score", "item[0].count", "item[1].count", "5.1"]
    assert cells(rig, pane)[:2] == [["1.5", "4", "", "1"], ["2.5", "5", "6", "1"]]
    set_filter(rig, "score > 2 AND item[1].count < 7 AND f4[1].f2 > 4 AND f5.f1 = 1")
    assert [row[0] for row in cells(rig, pane)] == ["2.5"]
    rig.enter("8")
    rig.run("table.unfilter"), go_to_column(pane, "item[0].count"), rig.run("table.same")
    assert pane.rows.filter.box.text() == "item[1].count = 4"
    go_to_column(pane, "score"), rig.run("table.set"), rig.answer("-0.25"), rig.activate()
    go_to_column(pane, "item[0].count"), rig.run("table.set"), rig.answer("9"), rig.activate()
    assert rig.data == record(-0.25, 9) + record(8.0, 5, 6) + record(3.5, 7)
    rig.run("table.unfilter"), go_to_column(pane, "5.1"), rig.run("table.same")
    assert pane.rows.filter.box.text() == "f5.f1 = 1"


def test_edits_reach_the_right_record_under_a_sort_and_a_filter(rig, pane):
    click_header(rig, pane, 0)
    set_filter(rig, "id > 1")
    assert (ids(rig, pane), rig.selected) == ([3, 7, 10], "children[0].id")
    rig.enter("8")
    assert (ids(rig, pane), pane.sheet.currentIndex().data()) == ([7, 8, 10], "8")
    rig.press("Up", "Delete")
    assert holds(rig, (8, "c"), (10, "a"), (1, "b"))
    assert (rig.selected, pane.rows.filter.count.text()) == ("children[0].id", "2 of 3 rows")
    rig.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z")
    assert ids(rig, pane) == [7, 8, 10]
    rig.press("Ctrl+A", "Delete")
    assert holds(rig, (1, "b"))


def test_keys_typed_ahead_wait_for_the_filter(rig, pane):
    rig.press("Ctrl+Shift+F")
    rig.type("word = 'a'")
    rig.activate()
    rig.press("Return", "Delete", "Delete", "Delete", settles=False)
    assert holds(rig, (3, "c"), (1, "b"))


def test_a_record_that_the_filter_hides_is_not_deleted_nor_another_for_it(rig, pane):
    set_filter(rig, "word = 'a'")
    rig.go("children[3].id")
    assert pane.sheet.currentIndex().data() == "7"
    rig.go("children[2].id")
    assert "hides row 2" in rig.status_message
    pane.sheet.setFocus()
    rig.press("Delete")
    assert holds(rig, *PEOPLE)


def test_the_filter_opens_the_table_completes_names_and_explains_a_mistake(rig):
    rig.open(three(children=people(PEOPLE)), "kitchen.Three")
    rig.press("Ctrl+Shift+F")
    pane = rig.tab.views.shown
    rig.type("wor")
    rig.press("Tab")
    rig.answer(" = 'a'")
    rig.activate()
    assert (pane.rows.filter.box.text(), ids(rig, pane)) == ("word = 'a'", [10, 7])
    set_filter(rig, "nosuch > 1")
    assert "nosuch" in pane.rows.filter.mistake.text()
    assert (ids(rig, pane), pane.rows.filter.box.hasFocus()) == ([10, 7], True)
    rig.press("Esc", "Ctrl+0", "Ctrl+6")
    assert ids(rig, pane) == [10, 7]


def test_tab_waits_for_the_names_and_does_not_lead_the_typing_into_a_cell(rig, pane, monkeypatch):
    stall, field_names = Stall(), questions.field_names
    monkeypatch.setattr(questions, "field_names", lambda *arguments: stall() or field_names(*arguments))
    rig.press("Ctrl+Shift+F", "w", "o", "Tab", "1", settles=False)
    stall.released.set()
    rig.settle()
    assert pane.rows.filter.box.text() == "word1"
    assert holds(rig, *PEOPLE)


def test_filter_count_set_undo_redo_and_save_in_a_long_log(rig):
    def log(word):
        return b"".join(varint(len(each)) + each for each in (three(id=1, word="ok"), three(id=2, word=word))) * 100_000

    path = rig.open(log("bad"), "kitchen.Three", layers=("delimited",))
    set_filter(rig, "id = 2")
    pane = rig.tab.views.shown
    assert pane.rows.filter.count.text() == "100,000 of 200,000 rows"
    rig.press("Right", "Shift+F10", "C")
    assert pane.rows.summary.counts.cells.texts == [("bad", "100,000", "100.0%")]
    rig.run("table.set")
    rig.answer("fixed")
    assert pane.rows.summary.counts.cells.texts == [("fixed", "100,000", "100.0%")]
    pane.sheet.setFocus()
    rig.press("Ctrl+Z")
    assert rig.data == log("bad")
    rig.press("Ctrl+Shift+Z", "Ctrl+S")
    assert path.read_bytes() == log("fixed")


def test_plot_a_tag_against_the_step_and_delete_the_later_steps(rig, open_view):
    def log(pairs):
        values = ((step, {"tag": tag, "simple_value": step / 2}) for step, tag in pairs)
        events = [encoded("tensorflow.Event", step=step, summary={"value": [value]}) for step, value in values]
        return b"".join(varint(len(each)) + each for each in events)

    pairs = [(step, tag) for step in range(1, 6) for tag in ("loss", "accuracy")]
    rig.open(log(pairs), "tensorflow.Event", layers=("delimited",))
    pane = open_view("Ctrl+6")
    go_to_column(pane, "tag")
    rig.run("table.same")
    assert pane.rows.filter.box.text() == "summary.value[1].tag = 'loss'"
    go_to_column(pane, "simple_value")
    rig.run("table.histogram")
    assert pane.rows.summary.chart.bars.opts["height"].sum() == 5
    rig.run("table.plot")
    rig.answer("step")
    assert [list(each) for each in pane.rows.summary.chart.curve.getData()] == [[1, 2, 3, 4, 5], [0.5, 1, 1.5, 2, 2.5]]
    set_filter(rig, "summary.value[0].tag = 'loss'")
    assert "from 1" in pane.rows.notice.text()
    set_filter(rig, "step > 3")
    rig.run("table.delete_shown")
    assert rig.data == log(pairs[:6])


def test_the_pictures_of_one_label(rig, open_view):
    def example(label, colour):
        image, buffer = QImage(400, 400, QImage.Format.Format_RGB32), QBuffer()
        image.fill(QColor(colour))
        image.save(buffer, "PNG")
        return {
            "image/png": {"bytes_list": {"value": [buffer.data().data()]}},
            "label": {"int64_list": {"value": [label]}},
        }

    def pictures():
        return [pane.model.look(row, 0).picture for row in range(pane.model.rows)]

    rig.open(examples(example(1, "red"), example(2, "blue"), example(1, "lime")), "tensorflow.Example")
    pane = open_view("Ctrl+6")
    rig.press("Right")
    rig.run("table.count")
    rig.press("Return")
    assert pane.rows.filter.box.text() == "label = 1"
    rig.until(lambda: not any(each.isNull() for each in pictures()))
    assert [(each.pixelColor(0, 0).name(), each.height()) for each in pictures()] == [
        ("#ff0000", 112),
        ("#00ff00", 112),
    ]


def test_pasted_cells_skip_hidden_rows_and_are_one_undo_step(rig, pane):
    set_filter(rig, "word = 'a'")
    for bad in ("1\tx\r\ntwo\ty\r\n", "1\n2\n3"):
        QApplication.clipboard().setText(bad)
        rig.press("Ctrl+V")
        assert holds(rig, *PEOPLE)
        assert pane.rows.notice.isVisible()
    QApplication.clipboard().setText('4\t"two\nlines"\r\n5\t\'=1\r\n')
    rig.press("Ctrl+V")
    assert holds(rig, (3, "c"), (4, "two\nlines"), (1, "b"), (5, "=1"))
    rig.press("Ctrl+Z")
    assert holds(rig, *PEOPLE)


def test_a_hidden_column_is_not_copied_and_comes_back(rig, pane):
    rig.run("table.hide")
    rig.press("Ctrl+A", "Ctrl+C")
    assert QApplication.clipboard().text() == "c\na\nb\na"
    rig.run("table.unhide")
    assert titles(pane) == ["id", "word"]


def test_a_querys_row_leads_to_its_record(rig, pane):
    set_filter(rig, "id = 1")
    rig.press("Ctrl+Shift+Q")
    rig.type("SELECT word FROM records WHERE id > 5 ORDER BY id")
    rig.press("Ctrl+Return")
    assert [pane.query.sheet.cells.look(row, 0).text for row in range(2)] == ["a", "a"]
    pane.query.sheet.setFocus()
    pane.query.sheet.go_to(0, 0)
    assert rig.selected == "children[3]"
    rig.press("Return")
    assert (pane.shows_rows, pane.sheet.currentIndex().data(), pane.model.rows) == (True, "7", 4)


def test_a_query_can_be_cancelled(rig, pane):
    rig.press("Ctrl+Shift+Q")
    rig.type("SELECT sum(hash(range)) FROM range(1000000000000)")
    rig.press("Ctrl+Return", settles=False)
    assert pane.query.progress.isVisible()
    rig.click(pane.query.cancel)
    assert "cancelled" in pane.query.notice.text()


def test_export_writes_the_shown_rows_in_their_order(rig, pane, choose, tmp_path):
    set_filter(rig, "id > 1")
    rig.run("table.descending")
    for name in ("t.csv", "t.jsonl", "t.parquet"):
        choose(tmp_path / name)
        rig.run("table.export")
    assert [row["id"] for row in csv.DictReader((tmp_path / "t.csv").read_text().splitlines())] == ["10", "7", "3"]
    assert [json.loads(line)["id"] for line in (tmp_path / "t.jsonl").read_text().splitlines()] == [10, 7, 3]
    assert pyarrow.parquet.read_table(tmp_path / "t.parquet")["id"].to_pylist() == [10, 7, 3]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_numbers_next_to_nothing_are_plotted_as_zero(rig, open_view):
    rig.open(three(children=[{"id": 1, "samples": [5e-324]}, {"id": 2, "samples": [1e-323]}]), "kitchen.Three")
    pane = open_view("Ctrl+6")
    go_to_column(pane, "samples")
    rig.run("table.plot"), rig.answer("id"), rig.window.grab()
    assert list(pane.rows.summary.chart.curve.getData()[1]) == [0, 0]


def test_a_number_that_is_a_time_is_shown_and_typed_as_one(rig, open_view):
    def log(*times):
        return b"".join(b"\x0a\x07\x08" + varint(each) for each in times)

    rig.open(log(1772366400000, 1772366401500), raw=True)
    pane = open_view("Ctrl+6")
    assert cells(rig, pane) and pane.model.index(1, 0).data() == "1772366401500 (2026-03-01T12:00:01.500Z)"
    assert pane.model.copied_text(1, 0) == "1772366401500"
    for row, typed in enumerate(("2030-01-31T12:00:00Z", "1772366409999")):
        pane.model.setData(pane.model.index(row, 0), typed), rig.settle()
    assert rig.data == log(1896091200000, 1772366409999)


def test_a_time_that_the_format_states_is_shown_alone(rig, open_view):
    event = b"\x09" + struct.pack("<d", 1772366400.5)
    rig.open((b"\x09" + event) * 2, "tensorflow.Event", layers=("delimited",))
    pane = open_view("Ctrl+6")
    assert cells(rig, pane) and pane.model.index(0, 0).data() == "2026-03-01T12:00:00.500Z"


def test_a_column_with_no_schema_is_named_from_its_menu(rig, open_view):
    rig.open(b"\x0a\x02\x08\x01" * 2, raw=True)
    pane = open_view("Ctrl+6")
    pane.sheet.go_to(1, 0), rig.settle()
    pane.menu_requested.emit(QPoint())
    menu = QApplication.activePopupWidget()
    entry = next(each for each in menu.actions() if each.text() == "Name Field…")
    menu.hide(), entry.trigger()
    rig.answer("count")
    assert titles(pane) == ["count"]


def test_a_field_named_like_a_word_of_sql_gets_a_hint():
    with pytest.raises(QueryError, match='for a field, write "offset"'):
        expression("word = 'end = 1' AND offset < 3")
    with pytest.raises(QueryError) as raised:
        expression("id NOT IN (1,")
    assert "for a field" not in str(raised.value)


def test_a_save_keeps_the_filter(rig, pane):
    set_filter(rig, "id > 3")
    go_to_column(pane, "word")
    rig.run("table.set")
    rig.answer("seen")
    rig.activate()
    rig.press("Ctrl+S")
    assert not rig.session.state.is_modified
    assert ids(rig, pane) == [10, 7]
