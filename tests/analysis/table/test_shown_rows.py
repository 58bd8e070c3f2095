import pytest

from protoloupe.analysis.table.editing import set_cell, set_column
from protoloupe.analysis.table.flattening import from_tree
from protoloupe.analysis.table.questions import count_values, run_query
from protoloupe.analysis.table.shown_rows import Arrangement, arrange
from protoloupe.analysis.table.table import ON_SCREEN, Table
from tests.analysis.table.test_table import family, table_of, texts, three
from tests.kitchen import document, saved, varint


def stream(*records, type_name="kitchen.Three"):
    return Table(document(b"".join(varint(len(each)) + each for each in records), type_name, ("delimited",)).root)


def column_of(table, path):
    return next(each for each in table.sample_columns() if each.path == path)


def order(table, condition=None, sort=None):
    return arrange(table, Arrangement(condition, sort and column_of(table, sort))).indexes().tolist()


def test_each_value_of_each_column_has_a_condition_that_finds_its_rows():
    first = {
        "id": 1,
        "word": "it's",
        "deltas": [1, 2],
        "children": [{"id": 4}],
        "created": {"seconds": 5, "nanos": 1000},
        "counts": {"a'b": 3},
    }
    table = table_of(family(first, {"id": 2, "children": [{"id": 5}, {"id": 6}]}, first))
    for column in table.sample_columns():
        found = [order(table, each.condition) for each in count_values(table, None, column).values]
        assert found == [[0, 2], [1]], column.path


def test_a_sort_keeps_damaged_rows_and_works_with_no_schema():
    assert order(stream(three(id=2), b"\x0a\x7f", three(id=1)), sort="id") == [2, 0, 1]
    assert order(stream(b"\x08\x0a", b"\x08\x09", type_name=None), sort="1") == [1, 0]


def test_a_timestamp_is_one_cell_that_is_typed_as_a_time():
    opened = family({"created": {"seconds": 60, "nanos": 5_000_000}}, {"id": 1}, {"created": {}})
    table = table_of(opened)
    assert texts(table.row(0)) == {"created": "1970-01-01T00:01:00.005Z"}
    assert all(table.row(at) == from_tree(table.elements[at], table.top, ON_SCREEN) for at in range(3))
    column = column_of(table, "created")
    set_column(opened, table, [0, 1], column, "1970-01-01T00:00:07Z")
    set_cell(opened, table_of(opened), 2, column, "")
    assert saved(opened) == three(children=[{"created": {"seconds": 7}}, {"id": 1, "created": {"seconds": 7}}, {}])


@pytest.mark.parametrize(
    ("sql", "indexes"),
    [
        ("SELECT id FROM records ORDER BY 1", [1, 2, 0]),
        ("FROM records WHERE id = 9", [0]),
        ("SELECT DISTINCT id FROM records", None),
        ("SELECT id, count(*) FROM records GROUP BY ALL", None),
        ("SELECT max(id) FROM records", None),
    ],
)
def test_only_rows_that_are_records_lead_back(sql, indexes):
    assert run_query(table_of(family({"id": 9}, {"id": 1}, {"id": 2})), sql).indexes == indexes
