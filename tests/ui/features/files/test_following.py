"""Following a growing file in the window."""

from protoloupe.ui.features.table import rows_page
from tests.document.test_external_appends import append, records
from tests.ui.window_rig import Stall


def follow(rig, data):
    path = rig.open(data, "kitchen.Three", layers=("delimited",))
    rig.press("Ctrl+Shift+G")
    return path


def test_the_selection_stays_at_the_end_until_the_user_moves_it(rig):
    path = follow(rig, records(0, 300) + records(300, 301)[:-3])
    assert (rig.selected, rig.checked(), rig.bar("damage")) == ("[299]", [], None)
    append(path, records(300, 301)[-3:] + records(301, 450))
    rig.until(lambda: rig.selected == "[449]" and rig.tree.is_settled)
    assert rig.tree.viewport().rect().contains(rig.tree.visualRect(rig.tree.currentIndex()).center())
    rig.go("[3]"), append(path, records(450, 460))
    rig.until(lambda: len(rig.session.snapshot.root.elements) == 460)
    assert rig.selected == "[3]"


def test_truncation_gets_a_word_and_stopping_shows_a_half_record(rig):
    path = follow(rig, records(0, 300))
    path.write_bytes(records(0, 3)[:-2])
    rig.until(lambda: rig.bar("following") and rig.selected == "[1]")
    assert "cut short" in rig.bar("following").label.text()
    rig.press("Ctrl+Shift+G")
    rig.until(lambda: rig.bar("damage"))


def test_edits_pause_it_and_are_kept(rig):
    path = follow(rig, records(0, 300))
    rig.go("[1].id"), rig.enter("77"), append(path, records(300, 301))
    rig.until(lambda: rig.bar("outside change"))
    assert rig.session.state.is_modified


def test_a_slow_filter_ends_though_the_file_keeps_growing_and_stays_at_its_last_match(rig, monkeypatch):
    path = follow(rig, records(0, 300))
    rig.press("Ctrl+6")
    rows, stall, arrange = rig.tab.views.shown.rows, Stall(), rows_page.arrange
    monkeypatch.setattr(rows_page, "arrange", lambda *arguments: stall() or arrange(*arguments))
    rows.set_filter("id % 100 = 50")
    for count in (400, 500):
        append(path, records(count - 100, count))
        rig.until(lambda count=count: len(rig.session.snapshot.root.elements) == count)
    stall.released.set()
    rig.until(lambda: rows.filter.count.text() == "5 of 500 rows")
    assert rows.sheet.currentIndex().row() == 4
