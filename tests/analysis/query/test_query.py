import csv
import datetime
import io
import json
import math
import os

import pyarrow.parquet
import pytest

import protoloupe
from protoloupe import progress
from protoloupe.analysis.query import selecting
from protoloupe.analysis.query.engine import Query
from protoloupe.analysis.query.outputs import WRITERS
from protoloupe.analysis.query.records import Records
from protoloupe.analysis.query.shapes import unique_names
from protoloupe.errors import FormatError, QueryError
from tests.kitchen import delimited, document, oracle_type, varint


def stream(*records, type_name="kitchen.Three", tail=b""):
    encoded = [
        each if isinstance(each, bytes) else oracle_type(type_name)(**each).SerializeToString() for each in records
    ]
    data = b"".join(varint(len(each)) + each for each in encoded) + tail
    return document(data, type_name, ("delimited",)).snapshot.root


def rows(items, sql):
    records = items if isinstance(items, Records) else Records(items)
    return [row for some in Query(records, sql).rows() for row in some]


def written(items, sql, form):
    return b"".join(WRITERS[form](Query(Records(items), sql)))


def test_references_of_every_form_find_their_fields():
    deep = {"child": {"child": {"id": 7}}, "id": 2}
    items = stream({"child": deep, "children": [deep], "by_id": {5: deep}, "display_name": "a"}, {})
    sql = """SELECT r.child.child.child.id, (child).id, children[1].child.child.id, by_id[5]['id'], display_name.upper()
        FROM records r"""
    assert rows(items, sql) == [(7, 2, 7, 2, "A"), (None, None, None, None, "")]
    assert rows(items, "SELECT COLUMNS('^display') FROM records JOIN (SELECT id FROM records LIMIT 1) USING (id)") == [
        ("a",),
        ("",),
    ]
    assert rows(items, "SELECT t.child.child.child.id FROM (FROM records) t LIMIT 1") == [(7,)]


def test_special_values():
    record = {"created": {"seconds": 1, "nanos": 5000}, "mood": 9, "ratio": math.nan, "blob": b"\xff", "samples": [0.1]}
    items = stream(record | {"details": {"a": {"b": "c"}}, "display_name": '=1,"2"'}, delimited(2, b"a\xff"))
    sql = "SELECT created, mood, details.fields['a'].struct_value.fields['b'].string_value, display_name FROM records"
    assert rows(items, sql) == [
        (datetime.datetime(1970, 1, 1, 0, 0, 1, 5), "9", "c", '=1,"2"'),
        (None, "MOOD_UNKNOWN", None, "a\\xff"),
    ]
    first = json.loads(written(items, "FROM records", "jsonl").splitlines()[0], parse_constant=pytest.fail)
    assert [first[name] for name in ("ratio", "blob", "samples", "child")] == ["nan", "0xff", [0.1], None]
    cells = next(csv.DictReader(io.StringIO(written(items, "FROM records", "csv").decode())))
    assert [cells[name] for name in ("display_name", "samples", "child")] == ['\'=1,"2"', "[0.1]", ""]
    assert (
        pyarrow.parquet.read_table(io.BytesIO(written(items, "FROM records", "parquet")))["blob"][0].as_py() == b"\xff"
    )
    assert rows(stream({"big": 2**64 - 1}, type_name="kitchen.Two"), "SELECT big FROM records") == [(2**64 - 1,)]


def test_an_empty_list_keeps_its_columns():
    assert written(stream(), "SELECT id, -1 AS id FROM records", "csv") == b"id,id\n"
    assert written(stream(), "SELECT count(*) AS total FROM records", "table") == b"total\n-----\n    0\n"


def test_names_that_differ_by_case():
    assert unique_names(["a", "A", "a_1"]) == ["a", "A_2", "a_1"]


def test_maps_and_lists_of_values():
    data = oracle_type("kitchen.Three")(by_id={4: {"id": 1}}, deltas=[-1, 2], tags=["x", ""]).SerializeToString()
    opened = document(data, "kitchen.Three")
    assert rows(opened.node("by_id"), "SELECT key, value.id FROM records WHERE id = 1") == [(4, 1)]
    assert rows(opened.node("deltas"), "FROM records") == [(-1, 0), (2, 1)]
    assert rows(opened.node("tags"), "FROM records") == [("x", 0), ("", 1)]


def test_features_are_columns():
    def example(**features):
        entries = (delimited(1, delimited(1, key.encode()) + delimited(2, value)) for key, value in features.items())
        payload = delimited(1, b"".join(entries))
        return varint(len(payload)) + payload

    def ints(*values):
        return delimited(3, delimited(1, bytes(values)))

    data = example(Label=ints(3), ids=ints(1)) * 2 + example(ids=ints(1, 2), name=delimited(1, delimited(1, b"cat")))
    items = protoloupe.from_bytes(data, type="tensorflow.Example", container="delimited")._document.snapshot.root
    assert rows(items, "SELECT * EXCLUDE (features) FROM records")[1:] == [(3, [1], None, 1), (None, [1, 2], "cat", 2)]
    assert rows(items, "SELECT label, count(*) FROM records GROUP BY 1 ORDER BY 1") == [(3, 2), (None, 1)]


def test_selecting():
    items = stream(*({"id": number % 3} for number in range(7)))
    order = selecting.row_order(items, "id > 0 -- a comment", [selecting.SortKey("id", True)])
    assert [index for some in order for index in some] == [2, 5, 1, 4]
    assert [index for some in selecting.matching(items, "id = 0", 1, 6) for index in some] == [3]
    assert list(selecting.evaluate(items, ["id + 1"], "_index < 2")) == [[(0, 1), (1, 2)]]
    assert ("child", "id") in selecting.column_names(items)
    with pytest.raises(QueryError, match="exactly one value"):
        selecting.evaluate(items, ["unnest(tags)"])


@pytest.mark.parametrize(
    "sql",
    [
        "COPY records TO '{}'",
        "ATTACH '{}'",
        "SET threads = 1",
        "SELECT 1; SELECT 2",
        "FROM read_text('{}')",
        "FROM '{}'",
        "FROM enable_profiling(save_location := '{}')",
        "FROM query('SELECT 1')",
        "",
    ],
)
def test_only_the_records_can_be_read(sql, tmp_path):
    with pytest.raises(QueryError, match="only"):
        rows(stream({}), sql.format(tmp_path / "other.csv"))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    "condition", ["true) UNION (SELECT 5", "true; SELECT 1", "true LIMIT 1", "true FROM records", " "]
)
def test_a_condition_is_one_expression(condition):
    with pytest.raises(QueryError):
        list(selecting.matching(stream({}), condition))


def test_errors_name_their_cause():
    with pytest.raises(QueryError, match=r"display_nme.*display_name"):
        rows(stream({}), "SELECT display_nme FROM records")
    with pytest.raises(QueryError, match="Could not convert string 'x'"):
        written(stream({"display_name": "x"}), "SELECT display_name::INT FROM records", "csv")


def test_damage_is_never_silent():
    items = stream({"id": 1}, b"\x62\x01a\x08", {"tags": ["b"]}, tail=b"\x05\x08")
    with pytest.raises(FormatError, match=r"\[1\] is damaged"):
        rows(items, "SELECT count(*) FROM records")
    records = Records(items, skips_damage=True)
    assert rows(records, "SELECT _index, tags FROM records") == [(0, []), (2, ["b"])]
    assert [warning[:3] for warning in records.warnings] == ["[1]", "[3]"]


def test_a_long_query_can_be_cancelled():
    query = Query(Records(stream({})), "SELECT sum(hash(range)) FROM records, range(10000000000000)")
    with pytest.raises(progress.Interrupted), progress.budget(0.05):
        list(query.rows())


def test_with_no_schema():
    records = [b"\x08\x01" + delimited(2, b"\x08\x07"), b"\x08\x02" + delimited(3, b"a b") * 2]
    assert rows(stream(*records, type_name=None), "SELECT f1, f2.f1, f3 FROM records") == [
        (1, 7, []),
        (2, None, ["a b"] * 2),
    ]
    opened = document(b"".join(delimited(1, each) + b"\x10\x05" for each in records))
    assert rows(opened.node("1[]"), "SELECT sum(f1) FROM records") == [(3,)]
    assert rows(opened.node("2[]"), "SELECT sum(value) FROM records") == [(10,)]


def test_the_api_gives_rows_and_arrow():
    result = protoloupe.from_bytes(b"\x02\x08\x01\x02\x08\x02", raw=True, container="delimited").query("FROM records")
    assert (result.columns, list(result)) == (("f1", "_index"), [(1, 0), (2, 1)])
    assert pyarrow.table(result).to_pydict() == {"f1": [1, 2], "_index": [0, 1]}


def test_a_long_result_comes_in_chunks_of_whole_lines():
    chunks = list(WRITERS["csv"](Query(Records(stream({})), "SELECT 'é' || range AS n FROM range(5000)")))
    assert b"".join(chunks).decode().split() == ["n", *(f"é{at}" for at in range(5000))]
    assert sum(chunk.endswith(b"\n") for chunk in chunks) == len(list(filter(None, chunks))) > 1


def test_a_formula_after_any_blank_stays_text():
    names = ["=1", "\u3000＝1", "\x1c@a", "\xa0-a", "\ta", "a=1"]
    lines = written(stream(*({"display_name": each} for each in names)), "SELECT display_name FROM records", "csv")
    assert lines.decode().split("\n")[1:-1] == [*("'" + each for each in names[:-1]), "a=1"]
