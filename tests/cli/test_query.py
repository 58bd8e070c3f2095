import errno
import gzip
import os
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.kitchen import oracle_type, varint
from tests.support import KITCHEN_PROTOS

RECORDS = [oracle_type("kitchen.Strict")(key=key, note=f"n{key}").SerializeToString() for key in range(4)]
STREAM = b"".join(varint(len(each)) + each for each in RECORDS)
TYPED = ("-s", KITCHEN_PROTOS, "-t", "kitchen.Strict")


def test_a_gzipped_stream_as_parquet(cli):
    assert cli("table", gzip.compress(STREAM), *TYPED, "-o", "out.parquet").status == 0
    expected = [{"key": key, "note": f"n{key}", "_index": key} for key in range(4)]
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == expected


def test_table_with_a_condition(cli):
    assert cli("table", STREAM, *TYPED, "--where", "key % 2 = 1").out == "key,note\n1,n1\n3,n3\n"


def test_damage_is_a_warning(cli):
    outcome = cli("query", STREAM[:-1], "SELECT count(*) AS n FROM records", *TYPED, "--container", "delimited")
    assert outcome.out == "n\n3\n"
    assert "[3] is damaged" in outcome.err


def test_a_failure_leaves_the_output(cli, monkeypatch):
    def fail(handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("out.csv").write_text("old")
    assert "Could not convert" in cli("query", STREAM, "SELECT note::INT FROM records", *TYPED, "-o", "out.csv").err
    monkeypatch.setattr(os, "fsync", fail)
    assert "No space left" in cli("query", STREAM, "FROM records", *TYPED, "-o", "out.csv").err
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("tail", ["LIMIT 0", "LIMIT 1", "WHERE false", "ORDER BY key LIMIT 1"])
def test_a_cut_off_end_is_a_warning_though_the_query_stops_before_it(cli, tail):
    outcome = cli("query", STREAM[:-1], f"SELECT key FROM records {tail}", *TYPED, "--container", "delimited")
    assert outcome.status == 0 and outcome.err.count("[3] is damaged") == 1


def test_a_cut_off_gzip_is_a_warning(cli):
    cut = gzip.compress(STREAM, 0)[: -8 - len(RECORDS[-1]) - 1]  # between two records
    outcome = cli("query", cut, "SELECT key FROM records LIMIT 1", *TYPED)
    assert outcome.out == "key\n0\n" and "is damaged" in outcome.err


def test_the_warning_comes_though_the_output_is_closed(cli, monkeypatch):
    def read_one_chunk(output, chunks):
        next(chunks)
        raise BrokenPipeError

    monkeypatch.setattr("protoloupe.cli.outputs.write_chunks", read_one_chunk)
    monkeypatch.setattr("protoloupe.cli.terminal.abandon", lambda stream: None)
    outcome = cli("query", STREAM + b"\x01\x08" + STREAM, "SELECT key FROM records", *TYPED, "--container", "delimited")
    assert "[4] is damaged" in outcome.err
