"""`get`: one value."""

import argparse
from itertools import chain

from protoloupe.cli import inputs, outputs, terminal
from protoloupe.editing.set_from_text import payload_chunks, value_text


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("path", metavar="PATH", help="such as graph.node[0].op_type, or 7.1[0].4 with no schema")
    parser.add_argument("--binary", action="store_true", help="write the payload's bytes")


def run(arguments: argparse.Namespace) -> int:
    node = inputs.find_node(inputs.open_document(arguments), arguments.path)
    if arguments.binary:
        terminal.write_bytes(payload_chunks(node))
    else:
        losses: list[str] = []
        terminal.write(chain(value_text(node, losses), "\n"))
        if losses:
            terminal.warn(f"the text is not exact: {outputs.list_losses(losses)}")
    return 0
