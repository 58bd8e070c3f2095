import json
import struct
import uuid
from functools import partial

import pytest
from google.protobuf import json_format
from PySide6.QtWidgets import QApplication, QWidget

from protoloupe.schema import catalogue
from protoloupe.schema.registry import Registry
from protoloupe.ui.features.inspector import notes, overview
from tests.kitchen import delimited, varint
from tests.support import oracle_class, oracle_pool
from tests.ui.window_rig import WindowRig, three

AN_ID, ANOTHER_ID = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479"), uuid.UUID("123e4567-e89b-42d3-a456-426614174000")
REQUEST = {
    "counts": {"retries": 3},
    "word": "hello",
    "payload": {"@type": "type.googleapis.com/kitchen.Strict", "key": 7},
    "created": "2030-01-31T12:00:00Z",
}


def open_form(rig, data, type_name="kitchen.Three", path="", **options):
    rig.open(data, type_name, **options)
    inspector = rig.tab.inspector
    rig.session.select(path)
    rig.settle()
    return inspector


def focused():
    return QApplication.focusWidget().accessibleName()


def control(rig, name):
    """By its accessible name, scrolling as far as it takes."""
    inspector = rig.tab.inspector
    for top in (None, *range(0, inspector.widget().height(), 200)):
        if top is not None:
            inspector.verticalScrollBar().setValue(top)
        for each in inspector.findChildren(QWidget):
            if each.accessibleName() == name and each.isVisible():
                return each
    raise AssertionError(f"nothing is called {name}")


def fill(rig, name, text):
    rig.click(control(rig, name))
    rig.press("Ctrl+A", "Backspace")
    rig.answer(text)


def go_down_to(rig, name):
    for _ in range(40):
        if focused() != name:
            rig.press("Down")
    assert focused() == name


def labels(rig):
    return [row.label for row in rig.tab.inspector.form.rows]


def as_json(rig):
    message = oracle_class("kitchen.Three").FromString(rig.data)
    return json_format.MessageToDict(message, descriptor_pool=oracle_pool())


def test_a_request_is_written_by_keyboard(rig):
    open_form(rig, b"")
    rig.press("F6")
    go_down_to(rig, "Add to counts")
    rig.press("Return")
    rig.type("retries")
    rig.press("Tab")
    rig.answer("3")
    go_down_to(rig, "pick")
    rig.press("W", "Tab")
    rig.answer("hello")
    go_down_to(rig, "Type of payload")
    rig.press("Return")
    rig.answer("kitchen.Strict")
    assert rig.selected == "payload"
    go_down_to(rig, "key")
    rig.answer("7")
    rig.press("Esc")
    go_down_to(rig, "created")
    rig.answer("2030-01-31 13:00 +01:00")
    assert as_json(rig) == REQUEST


def test_a_request_is_written_by_mouse(rig):
    open_form(rig, b"")
    fill(rig, "created", "2030-01-31 12:00")
    rig.click(control(rig, "Add to counts"))
    rig.type("retries")
    fill(rig, 'counts["key"]', "3")
    control(rig, "pick").setFocus()
    rig.press("Space", "Down", "Down", "Return")
    fill(rig, "word", "hello")
    rig.click(control(rig, "Type of payload"))
    rig.answer("kitchen.Strict")
    fill(rig, "key", "7")
    rig.click(control(rig, "Back to the top level"))
    assert rig.selected == "" and as_json(rig) == REQUEST


def test_keys_typed_while_rows_are_still_read_go_to_the_row_that_was_meant(rig, monkeypatch):
    open_form(rig, b"")
    rig.press("F6")
    monkeypatch.setattr(rig.session, "read", partial(rig.session.reads.run, inline=False))
    rig.type_ahead("Down", "X", "Down", "Down", "2", "Return")
    assert rig.data == three(display_name="x", ratio=2)


def test_rows_keep_their_declared_order_and_place_while_they_are_filled(rig):
    inspector = open_form(rig, three(flag=True))
    assert labels(rig)[:6] == ["id", "display_name", "counts", "ratio", "pick", "child"]
    before = labels(rig), control(rig, "ratio").mapTo(inspector, inspector.rect().topLeft())
    fill(rig, "ratio", "1.5"), fill(rig, "id", "4"), fill(rig, "display_name", "x")
    assert (labels(rig), control(rig, "ratio").mapTo(inspector, inspector.rect().topLeft())) == before
    assert rig.data == three(id=4, display_name="x", ratio=1.5, flag=True)


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        ("blob", "00 ff", {"blob": b"\0\xff"}),
        ("blob", '"hi"', {"blob": b"hi"}),
        ("deltas", "1, -2", {"deltas": [1, -2]}),
        ("mood", "eager", {"mood": 2}),
        ("level", "0", {"level": 0}),
        ("timeout", "90", {"timeout": {"seconds": 90}}),
        ("nickname", "Al", {"nickname": {"value": "Al"}}),
    ],
)
def test_an_absent_field_is_typed_in_its_row(rig, name, text, fields):
    open_form(rig, b"")
    control(rig, name).setFocus()
    rig.answer(text)
    assert rig.data == three(**fields)


def test_moving_through_the_form_changes_nothing_and_every_stop_has_a_name(rig):
    data = three(id=1, counts={"a": 1}, word="w", tags=["t"], mood=1, payload={"type_url": "x/y"}, by_id={1: {}})
    inspector = open_form(rig, data)
    rig.press("F6", *["Down"] * 32, *["Up"] * 32)
    names = []
    while inspector.isAncestorOf(QApplication.focusWidget()):
        names.append(focused())
        rig.press("Tab")
        assert len(names) < 80
    assert all(names) and {"id", "Add to tags", 'Key of counts["a"]', "Open by_id[1]", "nickname"} <= set(names)
    assert rig.data == data and not rig.session.state.last_done


def test_a_oneof_is_one_choice(rig):
    open_form(rig, three(word="w"))
    control(rig, "pick").setFocus()
    rig.press("N")
    assert rig.data == three(nested={}) and "word" not in labels(rig)
    rig.press("Space", "Home", "Return")
    assert rig.data == b""
    rig.press("Space", "Down", "Return")
    assert focused() == labels(rig)[labels(rig).index("pick") + 1]


def test_tab_passes_over_the_button_that_removes(rig):
    open_form(rig, three(id=1, ratio=2))
    control(rig, "id").setFocus()
    rig.press("Tab")
    assert focused() == labels(rig)[1]
    control(rig, "ratio").setFocus()
    rig.press("Alt+Del")
    assert rig.data == three(id=1)


def test_another_type_for_an_any_drops_its_value_in_one_step(rig):
    data = three(payload={"type_url": "example.com/kitchen.Strict", "value": b"\x08\x01"})
    open_form(rig, data)
    rig.click(control(rig, "Type of payload"))
    rig.answer("kitchen.Two")
    assert rig.data == three(payload={"type_url": "example.com/kitchen.Two"})
    rig.press("Ctrl+Z")
    assert rig.data == data


def test_fields_and_elements_are_removed(rig):
    open_form(rig, three(id=1, ratio=2, tags=["a", "b"]))
    rig.click(control(rig, "Remove id"))
    fill(rig, "ratio", "")
    rig.click(control(rig, "Remove tags[0]"))
    assert rig.data == three(tags=["b"])
    rig.click(control(rig, "Remove tags[0]"))
    assert rig.data == b"" and focused() == "Add to tags"


def test_a_long_list_shows_a_count_and_grows(rig):
    open_form(rig, three(tags=["a"] * 20))
    assert control(rig, "Open tags").summary == "20 items" and "[0]" not in labels(rig)
    rig.click(control(rig, "Add to tags"))
    rig.answer("b")
    assert rig.data == three(tags=["a"] * 20 + ["b"])


def test_a_nested_message_is_entered_and_left(rig):
    open_form(rig, b"")
    rig.click(control(rig, "Add to children"))
    assert (rig.selected, focused()) == ("children[0]", "id")
    rig.answer("5")
    rig.press("Esc")
    assert (rig.selected, focused()) == ("", "Open children[0]")
    rig.press("Return")
    rig.run("go.enclosing")
    assert rig.selected == "" and rig.data == three(children=[{"id": 5}])


def test_a_bad_value_waits_and_a_good_one_is_applied_when_the_selection_moves(rig):
    inspector = open_form(rig, three(children=[{}, {}]), path="children[0]")
    fill(rig, "id", "x")
    rig.click(control(rig, "ratio"))
    rig.type("2")
    rig.session.select("children[1]")
    assert rig.data == three(children=[{"ratio": 2}, {}]) and control(rig, "id").text() == ""
    rig.session.select("children[0]")
    assert control(rig, "id").text() == "x" and "whole number" in inspector.form.widgets[0].value.problem.text()


def test_with_no_schema_a_time_and_a_uuid_are_seen_and_typed(rig):
    open_form(rig, b"\x08" + varint(1772366400000) + delimited(2, AN_ID.bytes), None, raw=True)
    assert (control(rig, "1").text(), control(rig, "2").text()) == ("2026-03-01T12:00:00Z", str(AN_ID))
    fill(rig, "1", "1999-12-31"), fill(rig, "2", str(ANOTHER_ID).upper())
    assert rig.data == b"\x08" + varint(946598400000) + delimited(2, ANOTHER_ID.bytes)
    assert control(rig, "1").text() == "1999-12-31T00:00:00Z"


def test_a_value_is_given_another_meaning_and_typed_in_it(rig):
    open_form(rig, b"\x09" + struct.pack("<d", 86400.5), None, "1", raw=True)
    assert control(rig, "Value as double").text() == "86400.5"
    control(rig, "Meaning").setFocus()
    rig.press("A")
    assert control(rig, "Value as Apple seconds").text() == "2001-01-02T00:00:00.500Z"
    fill(rig, "Value as Apple seconds", "2001-01-01 00:01")
    assert rig.data == b"\x09" + struct.pack("<d", 60)


def test_json_in_a_string_is_edited_indented_and_stored_on_one_line(rig):
    open_form(rig, three(display_name='{"a":[1]}'), path="display_name")
    editor = control(rig, "Value as JSON")
    assert editor.toPlainText() == json.dumps({"a": [1]}, indent=2)
    editor.setFocus(), rig.press("Ctrl+A"), rig.answer('{ "b c": 1.0e3 }')
    assert rig.data == three(display_name='{"b c":1.0e3}')


def test_a_stated_enum_is_chosen_by_name(rig, monkeypatch, tmp_path):
    (tmp_path / "a.proto").write_text('syntax = "proto3"; package p; enum E {A = 0; B = 5;} message M {int32 n = 1;}')
    monkeypatch.setattr(catalogue, "value_kind", {"p.M.n": "p.E"}.get)
    open_form(rig, b"", "p.M", registry=Registry.load([tmp_path / "a.proto"]))
    control(rig, "n").setFocus()
    rig.answer("b")
    assert rig.data == b"\x08\x05" and control(rig, "n").currentText() == "B (5)"


def test_a_wide_type_has_widgets_only_for_the_rows_in_sight(qtbot, tmp_path):
    fields = "".join(f"int32 f{number} = {number};" for number in range(1, 301))
    (tmp_path / "a.proto").write_text(f'syntax = "proto3"; message Wide {{{fields}}}')
    rig = WindowRig(qtbot, tmp_path, Registry.load([tmp_path]))
    inspector = open_form(rig, b"", "Wide")
    fill(rig, "f300", "1")
    assert len(inspector.form.rows) == 300 and len(inspector.form.children()) < 80
    inspector.search.setFocus(), rig.type("F150"), rig.press("Down"), rig.answer("2")
    assert rig.data == varint(150 << 3) + b"\x02" + varint(300 << 3) + b"\x01"


def test_the_root_has_an_overview_with_what_the_catalogue_says_matters(rig, monkeypatch):
    stated = {"Name": "display_name", "Ids": "children[*].id", "Tags": "tags", "Unset": "child", "Gone": "nothing"}
    monkeypatch.setattr(catalogue, "overview_paths", lambda name: stated)
    data = three(display_name="Al", children=[{"id": 1}, {"id": 2}], tags=["a"] * 3)
    inspector = open_form(rig, data)
    assert {fact.title: fact.text for fact in inspector.overview.facts} == {
        "Type": "kitchen.Three",
        "Size": f"{len(data)} B",
        "Top level": "3 of 23 fields set",
        "Name": "Al",
        "Ids": "1, 2",
        "Tags": "3",
    }
    rig.click(control(rig, "Tags: 3"))
    assert rig.selected == "tags" and not inspector.overview.isVisible()


def test_a_feature_adds_a_section_and_a_link(rig, monkeypatch):
    section = overview.Section("More", [overview.Fact("Answer", "42")])
    monkeypatch.setattr(overview, "SECTION_SOURCES", [lambda root, state: section])
    monkeypatch.setattr(notes, "NOTE_SOURCES", [lambda node: [notes.Note("Used by", "ratio")] * (node.path == "id")])
    assert open_form(rig, three(id=1, ratio=1)).overview.facts == section.facts
    rig.click(control(rig, "Used by"))
    assert rig.selected == "ratio"
