import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from protoloupe.analysis.table import export
from protoloupe.analysis.table.cells import titles
from protoloupe.analysis.table.editing import delete_rows, set_cell
from protoloupe.analysis.table.export import form_for, to_csv, to_json_lines
from protoloupe.analysis.table.flattening import from_tree
from protoloupe.analysis.table.table import ON_SCREEN, Table, list_at
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import wrap_message
from protoloupe.errors import EditError, LimitError, PathError
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.nodes import FieldStatus
from tests.analysis.tensors.building import encoded
from tests.kitchen import delimited, document, oracle_type, registry, saved, typed_encodings, varint


def three(**fields):
    return oracle_type("kitchen.Three")(**fields).SerializeToString(deterministic=True)


def family(*children):
    return document(three(children=children), "kitchen.Three")


def table_of(opened, path="children"):
    return Table(opened.node(path))


def texts(row):
    return {column.path: cell.text for column, cell in row.items() if not cell.is_default}


def type_in(opened, index, column_path, text, path="children"):
    table = table_of(opened, path)
    set_cell(opened, table, index, next(each for each in table.sample_columns() if each.path == column_path), text)


def csv_rows(table):
    return list(csv.reader(io.StringIO(b"".join(to_csv(table)).decode("utf-8-sig"), newline="")))


def json_rows(table):
    return [json.loads(line) for line in b"".join(to_json_lines(table)).splitlines()]


def examples(*features):
    records = (Rope(encoded("tensorflow.Example", features={"feature": each})) for each in features)
    return b"".join(wrap_message(each, ["tfrecord"], Context(registry())).read() for each in records)


def review(text, *stars):
    return {"text": {"bytes_list": {"value": [text]}}, "stars": {"int64_list": {"value": stars}}}


@example(("kitchen.Three", b"\x08\x00"))
@given(typed_encodings())
def test_the_tree_and_googles_runtime_give_the_same_row(encoding):
    name, data = encoding
    table = Table(document(varint(len(data)) + data, name, ("delimited",)).root)
    assert table.row(0) == from_tree(table.elements[0], table.top, ON_SCREEN)


@settings(max_examples=40)
@given(typed_encodings(), st.booleans())
def test_each_cell_leads_to_its_node_and_its_text_reads_back(encoding, has_schema):
    name, data = encoding
    opened = document(varint(len(data)) + data, name if has_schema else None, ("delimited",))
    table = Table(opened.root)
    for column, cell in table.row(0).items():
        if not cell.is_default and not cell.is_cut:
            node = table.cell_node(0, column)
            assert table.position_of(node)[0] == 0
            if cell.kind != "enum" or node.status is not FieldStatus.UNKNOWN:  # a closed enum takes only its own values
                set_cell(opened, Table(opened.root), 0, column, cell.text)
    assert texts(Table(opened.root).row(0)) == texts(table.row(0))


def test_nested_scalars_are_columns():
    row = {"id": 1, "child": {"mood": "CALM"}, "children": [{"flag": True}], "counts": {"a": 2}, "deltas": [1, -2]}
    table = table_of(family(row | {"tags": ["x"], "blob": b"\xff"}))
    assert titles(table.sample_columns()) == [
        *("id", 'counts["a"]', "child.mood", "children[0].flag", "deltas", "tags", "blob"),
    ]
    assert csv_rows(table)[1] == ["1", "2", "CALM", "true", "[1, -2]", "x", "0xff"]


def test_an_examples_features_are_its_titles():
    table = Table(document(examples(review(b"good", 5)), "tensorflow.Example", ("tfrecord",)).root)
    assert csv_rows(table) == [["stars", "text"], ["5", "good"]]


def test_maps_lists_of_scalars_and_no_schema():
    opened = document(three(counts={"=a": 2}, tags=["x", "y"], by_id={-7: {"id": 1}}), "kitchen.Three")
    assert csv_rows(table_of(opened, "counts")) == [["!key", "value"], ["'=a", "2"]]
    assert csv_rows(table_of(opened, "by_id")) == [["!key", "id"], ["-7", "1"]]
    assert csv_rows(table_of(opened, "tags")) == [["value"], ["x"], ["y"]]
    raw = document(delimited(1, b"\x08\x05\x12\x02hi") + delimited(1, b"\x08\x06\x08\x07"))
    assert Table(list_at(raw.node("1[1].1[0]"))).position_of(raw.node("1[1].1[0]")) == (1, FieldPath.parse("1[0]"))
    assert json_rows(Table(list_at(raw.root))) == [{"1": 5, "2": "hi"}, {"1": [6, 7]}]


def test_damage_has_a_column():
    opened = document(delimited(9, b"\x08\x01\xff") + delimited(9, b"\x08\x02"), "kitchen.Three")
    header, first, second = csv_rows(table_of(opened))
    assert (header, first[0], second) == (["id", "!damage"], "1", ["2", ""])
    assert first[1]


def test_long_values_are_cut_on_screen_and_whole_in_an_export():
    table = table_of(family({"display_name": "x" * 5000, "deltas": range(300)}))
    assert [cell.is_cut for cell in table.row(0).values() if not cell.is_default] == [True, True]
    assert csv_rows(table)[1] == ["x" * 5000, str(list(range(300)))]


def test_which_list_a_selection_means():
    opened = document(three(id=1, tags=["a"], child={"children": [{"deltas": [1]}, {}]}), "kitchen.Three")
    for path in ("", "child", "child.children", "child.children[0].deltas[0]"):
        assert list_at(opened.node(path)).path == "child.children"
    assert list_at(opened.node("tags[0]")).path == "tags"
    assert list_at(opened.node("id")).path == "child.children"
    assert list_at(document(three(id=1), "kitchen.Three").root) is None
    with pytest.raises(PathError, match="not a repeated field"):
        table_of(opened, "id")


@pytest.mark.parametrize(
    ("column", "text", "changed"),
    [
        ("id", "300", {"id": 300}),
        ("id", "", {"id": 0}),
        ("display_name", "=1\n+1", {"display_name": "=1\n+1"}),
        ("child.mood", "EAGER", {"child": {"mood": "EAGER"}}),
        ("deltas", "5, -6, 7", {"deltas": [5, -6, 7]}),
        ("deltas", "[9]", {"deltas": [9]}),
        ("deltas", "", {"deltas": []}),
        ("tags", '["a, b", "c"]', {"tags": ["a, b", "c"]}),
        ("tags", "a, b", {"tags": ["a, b"]}),
        ("blob", "text", {"blob": b"text"}),
        ("blob", "0x00ff", {"blob": b"\0\xff"}),
        ('counts["a"]', "4", {"counts": {"a": 4}}),
    ],
)
def test_a_cell_is_set_or_added_in_one_step(column, text, changed):
    full = {"id": 1, "display_name": "a", "child": {"mood": "CALM"}, "deltas": [1, 2], "tags": ["t"], "blob": b"b"}
    full |= {"counts": {"a": 1}}
    opened = family(full, {})
    type_in(opened, 1, column, text)
    type_in(opened, 0, column, text)
    assert saved(opened) == three(children=[full | changed, changed])
    opened.undo()
    assert saved(opened) == three(children=[full, changed])


@pytest.mark.parametrize(("column", "text"), [("id", "x"), ("deltas", "5, x"), ("tags", '["a"'), ("blob", "0xg")])
def test_a_bad_value_changes_nothing(column, text):
    opened = family({"id": 1, "deltas": [1, 2], "tags": ["t"], "blob": b"b"})
    with pytest.raises(EditError):
        type_in(opened, 0, column, text)
    assert not opened.is_modified


def test_records_are_edited_and_deleted_with_their_checksums():
    rows = [review(b"a", 1), review(b"b", 2), review(b"c", 3), review(b"d", 4)]
    opened = document(examples(*rows), "tensorflow.Example", ("tfrecord",))
    type_in(opened, 1, 'features.feature["text"].bytes_list.value', "better", "")
    delete_rows(opened, Table(opened.root), [3, 0])
    assert saved(opened) == examples(review(b"better", 2), rows[2])
    assert len(opened.history.done) == 2


def test_every_element_of_a_packed_list_can_be_deleted():
    opened = document(three(id=1, deltas=[1, 2, 3]), "kitchen.Three")
    delete_rows(opened, table_of(opened, "deltas"), [0, 1, 2])
    assert oracle_type("kitchen.Three").FromString(saved(opened)) == oracle_type("kitchen.Three")(id=1)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", "\t=1", "\r=1", "  =1", "＝1"])
def test_a_formula_stays_text(text):
    table = table_of(family({"id": -1, "display_name": text, "tags": [text], "mood": -3}))
    assert csv_rows(table)[1] == ["-1", "'" + text, "'" + text, "-3"]
    assert json_rows(table)[0]["display_name"] == text


def test_a_title_stays_text_too():
    opened = document(examples({"=x": {"int64_list": {"value": [1]}}}), "tensorflow.Example", ("tfrecord",))
    assert csv_rows(Table(opened.root))[0] == ["'=x"]


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.text('a",;\n\r\0\\ é\u2028😀'), st.integers(-(2**63), 2**63 - 1), st.floats()),
        min_size=1,
        max_size=3,
    )
)
def test_exports_read_back(rows):
    table = table_of(family(*({"word": "a" + text, "stamp": stamp, "samples": [x]} for text, stamp, x in rows)))
    for (text, stamp, x), line, cells in zip(rows, json_rows(table), csv_rows(table)[1:], strict=True):
        assert (line["word"], line["stamp"], repr(float(line["samples"][0]))) == ("a" + text, stamp, repr(x))
        assert (cells[0], repr(float(cells[1]))) == ("a" + text, repr(x))


def test_a_column_that_only_the_last_row_has_is_exported():
    rows = csv_rows(table_of(family(*[{"id": 1}] * 100, {"word": "late"})))
    assert (rows[0], rows[1], rows[-1]) == (["id", "word"], ["1", ""], ["0", "late"])


def test_too_many_columns_for_a_spreadsheet(monkeypatch):
    monkeypatch.setattr(export, "MAX_CSV_COLUMNS", 20)
    table = table_of(family(*({"counts": {str(at): 1}} for at in range(30))))
    with pytest.raises(LimitError, match="JSON Lines"):
        csv_rows(table)
    assert len(json_rows(table)) == 30


def test_the_form_follows_the_name():
    assert [form_for(name) for name in ("a.JSONL", "a.csv", "-")] == ["jsonl", "csv", "csv"]


def test_a_message_in_many_parts_is_gone_through_once_in_the_search_for_a_list(monkeypatch):
    opened, selected = document(three(child={"id": 1}) * 300, "kitchen.Three"), []
    select = OccurrenceTable.select
    monkeypatch.setattr(OccurrenceTable, "select", lambda *arguments: selected.append(1) or select(*arguments))
    assert list_at(opened.root) is None
    assert len(selected) < 2 * 300
