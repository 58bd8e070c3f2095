"""A query's result as CSV, JSON Lines, Parquet or aligned text.

DuckDB spells the text formats, by an expression that is built here from the result's types, so no value passes through
Python. Values look as they do in `table`; a list, a struct or a map is JSON.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, Final

import nanoarrow as na
import numpy as np

from protoloupe.analysis.query.engine import Connection, Query
from protoloupe.analysis.query.shapes import unique_names
from protoloupe.analysis.query.sql_text import quote_text
from protoloupe.analysis.table.export import FORMULA_START
from protoloupe.storage.rope import CHUNK_SIZE
from protoloupe.tree.scalar_text import format_key, printable

_FLOATS: Final = ("float", "double")
_NUMBERS: Final = (
    *(sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")),
    *("decimal", "bignum", *_FLOATS),
)
_NESTED: Final = ("list", "array", "struct", "map")
_NOT_TEXT: Final = r"^0x|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_LINES_IN_CHUNK: Final = 2048  # a sort gives many megabytes at once, too much to copy whole
_ROWS_ALIGNED: Final = 1000  # the widths are those of the first rows, so that the rest can stream
_MAX_PADDED_WIDTH: Final = 60


def to_csv(query: Query) -> Iterator[bytes]:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    cells = [_csv_cell(f"#{at}", kind) for at, kind in enumerate(query.types, 1)]
    if len(cells) == 1:  # readers skip an empty line
        cells = [f"coalesce(nullif({cells[0]}, ''), '\"\"')"]
    names = ", ',', ".join(_csv_text(quote_text(name)) for name in query.names)

    def header(connection: Connection) -> Generator[bytes]:
        yield connection.execute(f"SELECT concat({names}, chr(10))").fetchall()[0][0].encode()

    return _lines(query, ", ',', ".join(cells), b"".join(query.run(header)))


def to_json_lines(query: Query) -> Iterator[bytes]:
    members = zip(
        unique_names(query.names), (_json(f"#{at}", kind) for at, kind in enumerate(query.types, 1)), strict=True
    )
    return _lines(query, _json_object(list(members)))


def to_parquet(query: Query) -> Iterator[bytes]:
    """DuckDB writes it in its temporary folder, the only place that it can reach."""
    path = query.folder / "result.parquet"

    def write(connection: Connection) -> Generator[bytes]:
        connection.sql(query.sql).write_parquet(str(path), row_group_size=1 << 15, use_tmp_file=False)
        with path.open("rb") as file:
            yield from iter(partial(file.read, CHUNK_SIZE), b"")
        path.unlink()

    return query.run(write)


def to_aligned(query: Query) -> Iterator[bytes]:
    """For reading on a terminal: a line for each row, with numbers to the right."""
    rows = (["NULL" if text is None else printable(text) for text in row] for row in text_rows(query))
    names, first = list(map(printable, query.names)), list(islice(rows, _ROWS_ALIGNED))
    widths = [min(max(map(len, column)), _MAX_PADDED_WIDTH) for column in zip(names, *first, strict=True)]
    pads = [str.rjust if is_number(kind) else str.ljust for kind in query.types]
    for row in chain([names, ["-" * width for width in widths]], first, rows):
        line = "  ".join([pad(text, width) for pad, text, width in zip(pads, row, widths, strict=True)])
        yield line.rstrip().encode() + b"\n"


def text_rows(query: Query, max_length: int | None = None) -> Iterator[tuple[Any, ...]]:
    """Each value as text, or None for NULL."""
    texts = [_text(f"#{at}", kind) for at, kind in enumerate(query.types, 1)]
    texts = [f"left({text}, {max_length})" for text in texts] if max_length else texts
    return (row for array in query.arrays(", ".join(texts)) for row in na.Array(array).iter_tuples())


def is_number(kind: Any) -> bool:
    return kind.id in _NUMBERS


WRITERS: Final[dict[str, Callable[[Query], Iterator[bytes]]]] = {
    "table": to_aligned,
    "csv": to_csv,
    "jsonl": to_json_lines,
    "parquet": to_parquet,
}


def _lines(query: Query, pieces: str, header: bytes = b"") -> Iterator[bytes]:
    """An Arrow array of lines holds them one after another. The header waits until the query has shown that it runs."""
    for array in query.arrays(f"concat({pieces}, chr(10))"):
        if array.length:
            lines = array.child(0)
            offsets = np.frombuffer(lines.view().buffer(1), np.int32)[lines.offset :]
            text = np.frombuffer(lines.view().buffer(2), np.uint8)
            for row in range(0, lines.length, _LINES_IN_CHUNK):
                yield header + text[offsets[row] : offsets[min(row + _LINES_IN_CHUNK, lines.length)]].tobytes()
                header = b""
    yield header


def _text(value: str, kind: Any) -> str:
    if kind.id in _NESTED:
        return _json(value, kind)
    if kind.id == "blob":
        text = f"decode({value}, 'replace')"
        is_text = f"encode({text}) = {value} AND NOT regexp_matches({text}, '{_NOT_TEXT}')"
        return f"CASE WHEN {is_text} THEN {text} ELSE '0x' || lower(hex({value})) END"
    return f"CAST({value} AS VARCHAR)"


def _csv_cell(value: str, kind: Any) -> str:
    if kind.id in _NESTED:
        return _quoted(_json(value, kind))
    return _csv_text(_text(value, kind)) if kind.id not in (*_NUMBERS, "boolean") else _text(value, kind)


def _quoted(text: str) -> str:
    return f"""'"' || replace({text}, '"', '""') || '"'"""


def _csv_text(text: str) -> str:
    inert = f"CASE WHEN regexp_matches({text}, {quote_text(FORMULA_START)}) THEN '''' || {text} ELSE {text} END"
    needs_quotes = " OR ".join(f"contains({text}, chr({ord(each)}))" for each in ',"\r\n')
    return f"CASE WHEN {needs_quotes} THEN {_quoted(inert)} ELSE {inert} END"


def _json(value: str, kind: Any, depth: int = 0) -> str:
    """NULL for NULL. DuckDB's own JSON has a bare NaN, and 0.10000000149011612 for the float 0.1."""
    item = f"item{depth}"
    if kind.id in _FLOATS:
        return f"""CASE WHEN isfinite({value}) THEN {_text(value, kind)} ELSE '"' || {_text(value, kind)} || '"' END"""
    if kind.id in (*_NUMBERS, "boolean"):
        return _text(value, kind)
    if _is_plain_json(kind):
        return f"CAST(to_json({value}) AS VARCHAR)"
    if kind.id == "struct":
        members = [
            (name or str(at), _json(f"struct_extract({value}, {quote_text(name) if name else at})", inner, depth))
            for at, (name, inner) in enumerate(kind.children, 1)
        ]
        return f"CASE WHEN {value} IS NOT NULL THEN concat({_json_object(members)}) END"
    if kind.id == "map":
        (_, key), (_, inner) = kind.children
        entry = (
            f"concat(to_json({_text(f'{item}.key', key)}), ':', {_or_null(_json(f'{item}.value', inner, depth + 1))})"
        )
        return f"'{{' || array_to_string(list_transform(map_entries({value}), lambda {item}: {entry}), ',') || '}}'"
    if kind.id in _NESTED:
        element = _or_null(_json(item, kind.children[0][1], depth + 1))
        return f"'[' || array_to_string(list_transform({value}, lambda {item}: {element}), ',') || ']'"
    return f"CAST(to_json({_text(value, kind)}) AS VARCHAR)"


def _is_plain_json(kind: Any) -> bool:
    if kind.id in ("list", "struct", "map"):
        return all(_is_plain_json(inner) for _, inner in kind.children)
    return kind.id in ("varchar", "boolean", "integer", "uinteger", "bigint", "ubigint")


def _json_object(members: list[tuple[str, str]]) -> str:
    """The arguments for `concat`."""
    pieces = [f"{quote_text(format_key(name) + ':')}, {_or_null(text)}" for name, text in members]
    return "'{', " + ", ',', ".join(pieces) + ", '}'"


def _or_null(text: str) -> str:
    return f"coalesce({text}, 'null')"
