"""`table`: a repeated field or a stream as CSV or JSON Lines."""

import argparse

from protoloupe.analysis.table.export import EXPORTERS, form_for
from protoloupe.analysis.table.table import Table, list_at
from protoloupe.cli import inputs, outputs


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("path", nargs="?", metavar="PATH", help="default: the stream, or the longest list of messages")
    parser.add_argument("--to", type=str.lower, choices=EXPORTERS, help="default: by the name of OUT, else csv")
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    outputs.refuse_input_as_output(arguments.file, arguments.output)
    node = inputs.find_node(inputs.open_document(arguments), arguments.path or "")
    table = Table(node if arguments.path else list_at(node) or node)
    chunks = EXPORTERS[arguments.to or form_for(arguments.output)](table)
    outputs.write_chunks(arguments.output, chunks)
    return 0
