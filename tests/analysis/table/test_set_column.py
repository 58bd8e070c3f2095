"""Setting a column in many rows gives what setting each cell gives."""

import pytest

from protoloupe.analysis.table.editing import set_cell, set_column
from protoloupe.analysis.table.table import Table
from tests.kitchen import document, oracle_type, saved

Three = oracle_type("kitchen.Three")


@pytest.mark.parametrize(
    ("path", "text"),
    [("id", "7"), ("id", ""), ("blob", "hi"), ("deltas", "4, 5, 6"), ("tags", "c"), ("tags", ""), ('counts["k"]', "2")],
)
def test_a_column_is_set_as_its_cells_would_be(path, text):
    row = Three(id=1, blob=b"b", deltas=[1, 2], tags=["a", "b"], counts={"k": 1})
    bulk, single = (document(Three(children=[row] * 40).SerializeToString(), "kitchen.Three") for _ in range(2))
    table, rows = Table(bulk.node("children")), range(39, 2, -1)
    column = next(each for each in table.sample_columns() if str(each.field_path) == path)
    set_column(bulk, table, rows, column, text)
    for index in rows:
        set_cell(single, Table(single.node("children")), index, column, text)
    assert saved(bulk) == saved(single) and len(bulk.history.done) == 1
