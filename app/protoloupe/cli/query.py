"""`query`: SQL over a stream or a repeated field."""

import argparse
import sys

from protoloupe.analysis.query.engine import Query
from protoloupe.analysis.query.outputs import WRITERS
from protoloupe.analysis.table.table import list_at
from protoloupe.cli import inputs, outputs
from protoloupe.cli.table import output_form, records_without_damage


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("sql", metavar="SQL", help='one SELECT, as in "SELECT count(*) FROM records"')
    parser.add_argument(
        "--from", dest="path", metavar="PATH", help="the list; default: the stream, or the longest list of messages"
    )
    parser.add_argument(
        "--to", type=str.lower, choices=WRITERS, help="default: by the name of OUT, else table on a terminal, else csv"
    )
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    outputs.refuse_input_as_output(arguments.file, arguments.output)
    node = inputs.find_node(inputs.open_document(arguments), arguments.path or "")
    is_terminal = arguments.output == "-" and sys.stdout.isatty()
    form = arguments.to or ("table" if is_terminal else output_form(arguments.output))
    with records_without_damage(node if arguments.path else list_at(node) or node) as records:
        outputs.write_chunks(arguments.output, WRITERS[form](Query(records, arguments.sql)))
    return 0
