"""A table as CSV or JSON Lines, with every column of every row and each value whole."""

from __future__ import annotations

import csv
import marshal
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from types import SimpleNamespace
from typing import IO, Final

from protoloupe import progress
from protoloupe.analysis.table.cells import Cell, Column, Kind, Row, titles
from protoloupe.analysis.table.flattening import RowLimits, read_row
from protoloupe.analysis.table.plain_rows import PlainRows
from protoloupe.analysis.table.table import Table, filled_columns, in_order
from protoloupe.containers.facts import FactColumn, FactKind
from protoloupe.errors import LimitError
from protoloupe.storage.sources import temporary_file_error
from protoloupe.tree.field_path import SpecialRow
from protoloupe.tree.scalar_text import format_key

MAX_CSV_COLUMNS: Final = 16_384  # as many as a spreadsheet takes
_BLANKS: Final = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # DuckDB's \s has only ASCII
FORMULA_START: Final = f"^(?:[\t\r\n]|[{_BLANKS}]*[-=+@＝＋－＠])"  # a pattern for both Python and SQL

_KEY: Final = SpecialRow("key")
_FORMULA: Final = re.compile(FORMULA_START)
_CSV_ROW: Final = re.compile(rb'((?:[^"\n]++|"[^"]*+")*+)\n')
_FACT_ROWS: Final = 8192
_Cells = dict[int, str]  # by a number that stands for the column


class _CsvDraft:
    """A table's rows, waiting in a file until the last has been read and so the columns are known.

    A plain record waits as its line, with the columns found so far. Only the parts up to the last one that brought a
    new column, most often the first, are read again. Any other record waits as its cells.
    """

    def __init__(self, table: Table, file: IO[bytes]) -> None:
        self.columns: list[Column] = []
        self._table, self._file = table, file
        self._plain = PlainRows(table, _csv_cell)
        self._places: dict[Column, int] = {}
        self._filled: set[Column] = set()
        self._outdated_parts = self._outdated_end = self._end = 0

    def read(self) -> None:
        for count, part in enumerate(self._plain.parts(), 1):
            for each in self._plain.write(part):
                marshal.dump(self._cells(each) if isinstance(each, int) else each, self._file)
            self._filled.update(self._plain.filled_columns())
            _check_width(len(self._filled))
            self._end = self._file.tell()
            if len(self._filled) > len(self.columns):
                self.columns = in_order(self._filled)
                self._plain.choose(self.columns)
                self._outdated_parts, self._outdated_end = count, self._end

    def lines(self) -> Iterator[bytes]:
        order = [self._places.get(column, -1) for column in self.columns]
        for each in chain(self._rewritten(), self._waiting(self._outdated_end, self._end)):
            yield each if isinstance(each, bytes) else _csv_line([each.get(place, "") for place in order])

    def _cells(self, index: int) -> _Cells:
        row = _row(self._table, index, MAX_CSV_COLUMNS)
        self._filled.update(filled_columns(row))
        _check_width(max(len(self._filled), len(row)))
        return {self._places.setdefault(each, len(self._places)): spreadsheet_text(cell) for each, cell in row.items()}

    def _rewritten(self) -> Iterator[bytes | _Cells]:
        cells = (each for each in self._waiting(0, self._outdated_end) if isinstance(each, dict))
        for part in islice(self._plain.parts(), self._outdated_parts):
            for each in self._plain.write(part):
                yield next(cells) if isinstance(each, int) else each

    def _waiting(self, start: int, end: int) -> Iterator[bytes | _Cells]:
        self._file.seek(start)
        while (at := self._file.tell()) < end:
            progress.report("Writing", at, self._end)
            yield marshal.load(self._file)


def to_csv(table: Table) -> Iterator[bytes]:
    try:
        with tempfile.TemporaryFile() as file:
            draft = _CsvDraft(table, file)
            draft.read()
            yield _csv_line([_inert(title) for title in (*titles(draft.columns), *table.facts)])
            yield from _csv_with_facts(table, draft.lines(), bool(draft.columns)) if table.facts else draft.lines()
    except OSError as error:
        raise temporary_file_error(error) from error


def _csv_with_facts(table: Table, chunks: Iterator[bytes], has_fields: bool) -> Iterator[bytes]:
    lines = chain.from_iterable(map(_CSV_ROW.findall, chunks))
    for line, cells in zip(lines, _fact_cells(table), strict=True):
        facts = _csv_line([spreadsheet_text(cell) if cell else "" for cell in cells])
        yield line + b"," + facts if has_fields else line + facts


def _fact_cells(table: Table) -> Iterator[tuple[Cell | None, ...]]:
    """For each row, the facts that its source knows."""
    for start in range(0, table.count, _FACT_ROWS):
        indexes = range(start, min(start + _FACT_ROWS, table.count))
        yield from zip(*(_cells_of(column, indexes) for column in table.facts.values()), strict=True)


def _cells_of(column: FactColumn, indexes: range) -> list[Cell | None]:
    values = column.values_at(indexes)
    if column.kind is FactKind.TIME:
        return [Cell(text, "time") if (text := column.text_at(index)) else None for index in indexes]
    kind: Kind = "text" if column.kind is FactKind.TEXT else "number"
    return [None if value is None else Cell(str(value), kind) for value in values]


def to_json_lines(table: Table) -> Iterator[bytes]:
    """A flat object for each row, keyed by the columns' paths."""
    return _json_with_facts(table, _json_lines(table)) if table.facts else _json_lines(table)


def _json_with_facts(table: Table, chunks: Iterator[bytes]) -> Iterator[bytes]:
    lines, labels = chain.from_iterable(map(bytes.splitlines, chunks)), list(map(format_key, table.facts))
    for line, cells in zip(lines, _fact_cells(table), strict=True):
        facts = [f"{label}: {cell.json}".encode() for label, cell in zip(labels, cells, strict=True) if cell]
        yield b"{%b}\n" % b", ".join(filter(None, [line[1:-1], *facts]))


def _json_lines(table: Table) -> Iterator[bytes]:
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
