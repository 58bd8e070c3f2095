"""A table as CSV or JSON Lines, with every column of every row and each value whole."""

from __future__ import annotations

import csv
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Final

from protoloupe import progress
from protoloupe.analysis.table.cells import Cell, Column, Row, titles
from protoloupe.analysis.table.flattening import RowLimits, read_row
from protoloupe.analysis.table.plain_rows import PlainRows
from protoloupe.analysis.table.table import Table, filled_columns, in_order
from protoloupe.errors import FileError, LimitError
from protoloupe.tree.field_path import (
    SpecialRow,
)
from protoloupe.tree.scalar_text import format_key

MAX_CSV_COLUMNS: Final = 16_384  # as many as a spreadsheet takes

_KEY: Final = SpecialRow("key")
_FORMULA: Final = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def to_csv(table: Table) -> Iterator[bytes]:
    """The header is known only after the last row. So plain records are read twice, and others wait in a file."""
    plain = PlainRows(table, _csv_cell)
    places: dict[Column, int] = {}
    filled: set[Column] = set()
    try:
        with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
            for part in plain.parts():
                for index in plain.survey(part):
                    row = _row(table, index, MAX_CSV_COLUMNS)
                    filled.update(filled_columns(row))
                    _check_width(max(len(filled), len(row)))
                    texts = {places.setdefault(each, len(places)): spreadsheet_text(cell) for each, cell in row.items()}
                    print(json.dumps(texts), file=waiting)
                filled.update(plain.filled_columns())
                _check_width(len(filled))
            columns = in_order(filled)
            yield _csv_line([_inert(title) for title in titles(columns)])
            waiting.seek(0)
            plain.choose(columns)
            order = [str(places.get(column)) for column in columns]
            for part in plain.parts():
                for lines in plain.write(part):
                    if isinstance(lines, int):
                        progress.report("Writing", lines, table.count)
                        found = json.loads(waiting.readline())
                        lines = _csv_line([found.get(place, "") for place in order])
                    yield lines
    except OSError as error:
        raise FileError(f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}") from error


def to_json_lines(table: Table) -> Iterator[bytes]:
    """A flat object for each row, keyed by the columns' paths."""
    label = cache(lambda column: f"{format_key(column.path or 'value')}: ".encode())
    plain = PlainRows(table, lambda cell: cell.json.encode(), label)
    for part in plain.parts():
        plain.survey_and_choose_all(part)
        for lines in plain.write(part):
            if isinstance(lines, int):
                row = _row(table, lines, sys.maxsize)
                lines = b"{%b}\n" % b", ".join([label(column) + row[column].json.encode() for column in in_order(row)])
            yield lines


EXPORTERS: Final[dict[str, Callable[[Table], Iterator[bytes]]]] = {"csv": to_csv, "jsonl": to_json_lines}


def form_for(file_name: str) -> str:
    return "jsonl" if file_name.lower().endswith((".jsonl", ".ndjson", ".json")) else "csv"


def spreadsheet_text(cell: Cell) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return cell.text if cell.kind in ("number", "enum") else _inert(cell.text)


def _inert(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _check_width(columns: int) -> None:
    if columns > MAX_CSV_COLUMNS:
        raise LimitError(f"the table has more than {MAX_CSV_COLUMNS:,} columns: export it as JSON Lines")


def _row(table: Table, index: int, max_cells: int) -> Row:
    progress.report("Exporting", index, table.count)
    node = table.elements[index]
    row = read_row(node, table.top, RowLimits(max_cells, sys.maxsize, sys.maxsize))
    if (key := node.place.key) is not None:
        is_text = isinstance(key, str)
        row[table.top.child(_KEY, rank=-1)] = Cell(str(key), "text") if is_text else Cell(format_key(key), "number")
    return row


def _csv_cell(cell: Cell) -> bytes:
    text = spreadsheet_text(cell)
    return _csv_line([text])[:-1] if text else b""


def _csv_line(texts: list[str]) -> bytes:
    """It ends in a bare line feed. Told to do that, older versions of `csv` would not quote a carriage return."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerow(texts)
    return (lines[0].removesuffix("\r\n") + "\n").encode("utf-8", "backslashreplace")
