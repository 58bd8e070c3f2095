"""`table`: a repeated field or a stream as CSV, JSON Lines or Parquet."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Final

from protoloupe.analysis.table.export import EXPORTERS, form_for
from protoloupe.analysis.table.table import Table, list_at
from protoloupe.cli import inputs, outputs, terminal
from protoloupe.tree.nodes import Node

if TYPE_CHECKING:
    from protoloupe.analysis.query.records import Records

_PARQUET: Final = "parquet"


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("path", nargs="?", metavar="PATH", help="default: the stream, or the longest list of messages")
    parser.add_argument("--where", metavar="COND", help="only the rows that meet this SQL condition")
    parser.add_argument(
        "--to", type=str.lower, choices=[*EXPORTERS, _PARQUET], help="default: by the name of OUT, else csv"
    )
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    outputs.refuse_input_as_output(arguments.file, arguments.output)
    node = inputs.find_node(inputs.open_document(arguments), arguments.path or "")
    items = node if arguments.path else list_at(node) or node
    form = arguments.to or output_form(arguments.output)
    if form == _PARQUET or arguments.where is not None:
        _write_through_sql(items, arguments.where, form, arguments.output)
    else:
        outputs.write_chunks(arguments.output, EXPORTERS[form](Table(items)))
    return 0


def output_form(file_name: str) -> str:
    return _PARQUET if file_name.lower().endswith((".parquet", ".pq")) else form_for(file_name)


def _write_through_sql(items: Node, condition: str | None, form: str, output: str) -> None:
    from protoloupe.analysis.query.outputs import to_parquet  # DuckDB is slow to import
    from protoloupe.analysis.query.selecting import filtered, select

    with records_without_damage(items) as records:
        if condition is not None and form != _PARQUET:
            outputs.write_chunks(output, EXPORTERS[form](Table(filtered(records, condition))))
        else:
            outputs.write_chunks(output, to_parquet(select(records, "*", condition)))


@contextmanager
def records_without_damage(items: Node) -> Iterator["Records"]:
    """Afterwards it warns of what was left out, even if the query or the reader of its output stopped early."""
    from protoloupe.analysis.query.records import Records

    records = Records(items, skips_damage=True)
    records.note_damaged_end()
    try:
        yield records
    finally:
        for warning in records.warnings:
            terminal.warn(warning)
