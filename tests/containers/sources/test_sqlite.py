"""A column of an SQLite database as records. Python's own sqlite3 and Google's runtime say what is right."""

import base64
import csv
import gzip
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import protoloupe
from protoloupe.containers.sources.sqlite import database
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError, FileChangedError, FileError
from tests.kitchen import oracle_type, registry
from tests.support import KITCHEN_PROTOS, SHARED, needs_shared

TYPED = ("-s", KITCHEN_PROTOS, "-t", "kitchen.Three")
PACKINGS = {
    "plain": lambda data: data,
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "zlib": zlib.compress,
    "base64": lambda data: base64.b64encode(data).decode(),
}


def message(number, name=None):
    return oracle_type("kitchen.Three")(id=number, display_name=name or f"the name of {number}").SerializeToString()


def connect(path="a.db"):
    return closing(sqlite3.connect(path, isolation_level=None))


def make(pack=PACKINGS["plain"], count=5, setup="", path="a.db"):
    with connect(path) as db:
        db.executescript(f"{setup}; CREATE TABLE notes (title TEXT, score REAL, body, photo BLOB)")
        rows = [(10 * at, f"note {at}", at / 2, pack(message(at)), bytes([255, at]) * 40) for at in range(1, count + 1)]
        db.execute("BEGIN")
        db.executemany("INSERT INTO notes (rowid, title, score, body, photo) VALUES (?, ?, ?, ?, ?)", rows)
        db.execute("INSERT INTO notes (rowid, title) VALUES (15, 'no body')")
        db.execute("COMMIT")
    return Path(path).absolute()


def dump(path="a.db"):
    with connect(path) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {row[0]: row[1:] for row in db.execute("SELECT rowid, * FROM notes")}


def change(sql, *values):
    with connect() as db:
        db.execute(sql, values)


def opened(path):
    return Document.open(path, Options(registry(), "kitchen.Three"))


def files_here():
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().iterdir()}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.01)


@pytest.mark.parametrize("packing", PACKINGS)
def test_the_column_is_found_and_a_save_changes_one_cell(cli, packing):
    pack = PACKINGS[packing]
    make(pack)
    layers = ["sqlite"] if packing == "plain" else ["sqlite", packing]
    assert list(Document.open(Path("a.db"), Options()).layers) == layers
    assert cli("get", "a.db", "[1].display_name", *TYPED).out == "the name of 2\n"
    before = dump()
    assert cli("set", "a.db", "[1].display_name", "longer " * 40, "--in-place", *TYPED).status == 0
    assert dump() == before | {20: ("note 2", 1.0, pack(message(2, "longer " * 40)), before[20][3])}


def test_the_other_columns_are_facts(cli):
    make()
    sql = "SELECT id, _rowid, _title, _score + 1 AS s, _photo FROM records WHERE _rowid > 30"
    assert cli("query", "a.db", sql, *TYPED).out.endswith("\n4,40,note 4,3.0,80 bytes\n5,50,note 5,3.5,80 bytes\n")
    change("UPDATE notes SET body = ?, title = '=1' WHERE rowid = 50", message(5, 'two\n"lines"'))
    table = cli("table", "a.db", "--where", "id > 3", *TYPED).out
    found = [(row["display_name"], row["_rowid"], row["_title"]) for row in csv.DictReader(io.StringIO(table))]
    assert found == [("the name of 4", "40", "note 4"), ('two\n"lines"', "50", "'=1")]
    last = json.loads(cli("table", "a.db", "--to", "jsonl", *TYPED).out.splitlines()[-1])
    assert (last["id"], last["_rowid"], last["_score"]) == (5, 50, 2.5)


def test_a_bulk_edit_of_a_copy_keeps_each_cells_own_packing(cli):
    make(count=100)
    change("UPDATE notes SET body = ? WHERE rowid = 990", PACKINGS["gzip"](message(99)))
    before, untouched = dump(), files_here()
    assert cli("set", "a.db", "[*].display_name", "x", "--where", "_rowid > 500", "-o", "b.db", *TYPED).status == 0
    new = {10 * at: PACKINGS["gzip" if at == 99 else "plain"](message(at, "x")) for at in range(51, 101)}
    assert dump("b.db") == {key: (*row[:2], new.get(key, row[2]), row[3]) for key, row in before.items()}
    assert files_here() == untouched | {"b.db": files_here()["b.db"]}


def test_odd_names_keys_and_collations(cli):
    with connect() as db:
        db.create_collation("unicase", lambda one, other: (one.lower() > other.lower()) - (one.lower() < other.lower()))
        db.executescript(
            'PRAGMA encoding = "UTF-16"; CREATE TABLE "a"".b" (k TEXT, n INT, name TEXT COLLATE unicase, "x, y" TEXT, '
            'PRIMARY KEY (n, k)) WITHOUT ROWID; CREATE UNIQUE INDEX i ON "a"".b" (name)'
        )
        rows = [(key, 1, key.upper(), PACKINGS["base64"](message(at))) for at, key in enumerate(["é", "b", "a'"], 1)]
        db.executemany('INSERT INTO "a"".b" VALUES (?, ?, ?, ?)', rows)
        assert cli("query", "a.db", "SELECT id, _k FROM records", *TYPED).out == "id,_k\n3,a'\n2,b\n1,é\n"
        assert cli("set", "a.db", "[2].id", "7", "--in-place", "--container", 'sqlite:A".B.x%2C y', *TYPED).status == 0
        assert db.execute('SELECT "x, y" FROM "a"".b" WHERE k = \'é\'').fetchone() == (
            PACKINGS["base64"](message(7, "the name of 1")),
        )


@pytest.mark.parametrize("state", ["at rest", "in use", "log alone", "log and index"])
def test_looking_changes_nothing_and_sees_the_log(cli, state):
    os.mkdir("live")
    path = make(setup="PRAGMA journal_mode = WAL", path="a.db" if state in ("at rest", "in use") else "live/a.db")
    with connect(path) as writer:
        writer.execute("INSERT INTO notes (rowid, title, body) VALUES (99, 'last', ?)", (message(6),))
        for suffix in {"log alone": ("", "-wal"), "log and index": ("", "-wal", "-shm")}.get(state, ()):
            shutil.copy(f"live/a.db{suffix}", ".")
        if state != "in use":
            writer.close()
        shutil.rmtree("live")
        before = files_here()
        assert cli("query", "a.db", "SELECT max(id), min(_title) FROM records", *TYPED).out.endswith("\n6,last\n")
        after = files_here()
        if state == "in use":  # connections of one process share the index
            del before["a.db-shm"], after["a.db-shm"]
        assert after == before
        assert cli("set", "a.db", "[5].id", "8", "-o", "b.db", *TYPED).status == 0
    assert dump("b.db")[99][2] == message(8, "the name of 6")


def test_a_save_is_refused_only_if_an_edited_cell_changed():
    document = opened(make())
    document.set("[0].id", "100")
    document.set("[2].id", "300")
    change("UPDATE notes SET body = ? WHERE rowid = 30", message(33))
    before = dump()
    with pytest.raises(FileChangedError, match=r"notes\.body of rowid 30"):
        document.save()
    assert dump() == before
    document.undo()
    document.save()
    assert [dump()[key][2] for key in (10, 30)] == [message(100, "the name of 1"), message(33)]
    assert document.file.outside_change()
    document.undo()
    document.save()
    assert dump() == before


def test_an_edit_is_never_reapplied_to_another_row():
    path = make(lambda data: message(1))
    document = opened(path)
    document.set("[1].id", "2")
    change("INSERT INTO notes (rowid, body) VALUES (1, ?)", message(1))
    assert len(document.reload()) == 1


def test_save_as_carries_on_in_the_copy():
    before, document = dump(path := make()), opened(path)
    document.set("[0].id", "100")
    document.save(Path("b.db"), overwrite=True)
    document.set("[1].id", "200")
    document.save()
    assert dump() == before
    assert [dump("b.db")[key][2] for key in (10, 20)] == [message(100, "the name of 1"), message(200, "the name of 2")]


def test_another_type_keeps_the_edits_and_another_column_needs_them_saved():
    path = make()
    change("UPDATE notes SET photo = ? WHERE rowid = 10", message(9))
    document = opened(path)
    document.set("[0].id", "100")
    document.reread(Options(raw=True))
    assert document.node("[0].1").value == 100
    with pytest.raises(EditError, match="save or undo"):
        document.reread(Options(layers=["sqlite:notes.photo"]))
    document.save()
    document.reread(Options(layers=["sqlite:notes.photo"]))
    assert document.node("[0].1").value == 9


def test_what_cannot_be_done_says_why(cli):
    path = make()
    assert "cannot be deleted from an SQLite database" in cli("delete", "a.db", "[0]", "--in-place").err
    assert "such as notes.body" in cli("show", "a.db", "--container", "sqlite:notes.nothing").err
    assert "its data would be lost" in cli("convert", "a.db", "--to", "binary", "-o", "a.db").err
    assert "--max-unpacked" in cli("show", "a.db", "--max-unpacked", "20").err
    assert "encrypted" in cli("show", os.urandom(4096), "--container", "sqlite").err
    assert "damaged" in cli("show", path.read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE")).err
    with connect() as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in cli("set", "a.db", "[0].1", "5", "--in-place").err
        other.executescript("BEGIN EXCLUSIVE")
        assert "locked" in cli("show", "a.db").err
    path.chmod(0o444)
    assert "the database is read-only" in cli("set", "a.db", "[0].1", "5", "--in-place").err


def test_a_rule_of_the_database_never_costs_another_row():
    with connect() as db:
        db.execute("CREATE TABLE notes (body BLOB UNIQUE ON CONFLICT REPLACE)")
        db.executemany("INSERT INTO notes VALUES (?)", [(message(at, "same"),) for at in (1, 2)])
    before, document = dump(), opened(Path("a.db"))
    document.set("[0].id", "2")
    with pytest.raises(FileError, match="UNIQUE"):
        document.save()
    assert dump() == before


def test_a_database_inside_an_archive():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(make(), "a.db")
    document = protoloupe.open("a.zip", container="zip:a.db,sqlite", raw=True)
    document.set("[0].1", 100)
    document.save()
    assert dump(zipfile.ZipFile("a.zip").extract("a.db", "out"))[10][2] == message(100, "the name of 1")


KILLED_SAVE = """
import os, sys, protoloupe
from protoloupe import progress
document = protoloupe.open("a.db", raw=True)
document.set("[*].1", 777)
def die(activity, done, total):
    if (activity, done) == ("Saving", total - 1) and os.path.getsize(sys.argv[1]):
        os.kill(os.getpid(), 9)
with progress.watching(die):
    document.save()
"""


@pytest.mark.parametrize(("mode", "side_file"), [("DELETE", "a.db-journal"), ("WAL", "a.db-wal")])
def test_a_kill_in_mid_save_leaves_the_old_rows(cli, mode, side_file):
    padding = b"\xfa\x7f\x80\x80\x01" + bytes(1 << 14)  # so that the changes outgrow SQLite's cache, and reach the disk
    path = make(lambda data: data + padding, 200, f"PRAGMA journal_mode = {mode}")
    before = dump()
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, side_file], check=False).returncode == -signal.SIGKILL
    left = files_here()
    assert opened(path).node("[0].id").value == 1
    assert files_here() == left
    assert dump() == before


@needs_shared
def test_mbtiles(cli):
    path = SHARED / "wild/mbtiles/world_cities.mbtiles"
    assert "vector_tile.Tile" in cli("identify", path).out
    with connect(shutil.copy(path, "copy.db")) as db:
        (count,) = db.execute("SELECT count(*) FROM tiles WHERE zoom_level = 6").fetchone()
    sql = "SELECT count(*) FROM records WHERE _zoom_level = 6 AND layers[1].name = 'cities'"
    assert cli("query", path, sql).out.split()[-1] == str(count)
