"""A table as CSV or JSON Lines, with every column of every row and each value whole."""

from __future__ import annotations

import csv
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import SimpleNamespace
from typing import Final

from protoloupe import progress
from protoloupe.analysis.table.cells import Cell, Column, Row, titles
from protoloupe.analysis.table.flattening import RowLimits, read_row
from protoloupe.analysis.table.table import Table, filled_columns, in_order
from protoloupe.errors import FileError, LimitError
from protoloupe.tree.field_path import (
    SpecialRow,
)
from protoloupe.tree.scalar_text import format_key

MAX_CSV_COLUMNS: Final = 16_384  # as many as a spreadsheet takes

_KEY: Final = SpecialRow("key")
_FORMULA: Final = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_ROWS_IN_CHUNK: Final = 64


def to_csv(table: Table) -> Iterator[bytes]:
    """The rows wait in a temporary file, since the header is known only after the last."""
    places: dict[Column, int] = {}
    filled: set[Column] = set()
    try:
        with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
            for row in _rows(table, MAX_CSV_COLUMNS):
                filled.update(filled_columns(row))
                if max(len(filled), len(row)) > MAX_CSV_COLUMNS:
                    raise LimitError(f"the table has more than {MAX_CSV_COLUMNS:,} columns: export it as JSON Lines")
                texts = {places.setdefault(column, len(places)): spreadsheet_text(cell) for column, cell in row.items()}
                print(json.dumps(texts), file=waiting)
            columns = in_order(filled)
            yield _csv_lines([[_inert(title) for title in titles(columns)]])
            waiting.seek(0)
            order = [str(places[column]) for column in columns]
            for start in range(0, table.count, _ROWS_IN_CHUNK):
                progress.report("Writing", start, table.count)
                found = map(json.loads, islice(waiting, _ROWS_IN_CHUNK))
                yield _csv_lines([each.get(place, "") for place in order] for each in found)
    except OSError as error:
        raise FileError(f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}") from error


def to_json_lines(table: Table) -> Iterator[bytes]:
    """A flat object for each row, keyed by the columns' paths."""
    names: dict[Column, str] = {}
    for row in _rows(table, sys.maxsize):
        names.update({column: format_key(column.path or "value") for column in row if column not in names})
        yield ("{" + ", ".join([f"{names[column]}: {row[column].json}" for column in in_order(row)]) + "}\n").encode()


EXPORTERS: Final[dict[str, Callable[[Table], Iterator[bytes]]]] = {"csv": to_csv, "jsonl": to_json_lines}


def form_for(file_name: str) -> str:
    return "jsonl" if file_name.lower().endswith((".jsonl", ".ndjson", ".json")) else "csv"


def spreadsheet_text(cell: Cell) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return cell.text if cell.kind in ("number", "enum") else _inert(cell.text)


def _inert(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _rows(table: Table, max_cells: int) -> Iterator[Row]:
    limits = RowLimits(max_cells, sys.maxsize, sys.maxsize)
    for index in range(table.count):
        progress.report("Exporting", index, table.count)
        node = table.elements[index]
        row = read_row(node, table.top, limits)
        if (key := node.place.key) is not None:
            is_text = isinstance(key, str)
            row[table.top.child(_KEY, rank=-1)] = Cell(str(key), "text") if is_text else Cell(format_key(key), "number")
        yield row


def _csv_lines(rows: Iterable[list[str]]) -> bytes:
    """They end in a bare line feed. Told to do that, older versions of `csv` would not quote a carriage return."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return "".join([line.removesuffix("\r\n") + "\n" for line in lines]).encode("utf-8", "backslashreplace")
