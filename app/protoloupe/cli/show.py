"""`show`: the tree, a line for each row, as it is read."""

from __future__ import annotations

import argparse
import math

from protoloupe.analysis.outline.lines import outline
from protoloupe.cli import inputs, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("path", nargs="?", default="", metavar="PATH", help="show only this field")
    parser.add_argument("--depth", type=inputs.whole_number(0), metavar="N", help="show at most this many levels")


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_document(arguments)
    node = inputs.find_node(document, arguments.path)
    if not document.snapshot.buffer.data.size and not document.snapshot.stack.problems:
        terminal.complain(f"{document.name} is empty, which is a valid message with no fields")
    levels = math.inf if arguments.depth is None else arguments.depth
    terminal.write_bytes(outline(node, levels))
    for layer in () if arguments.path else document.snapshot.stack.opened:
        for problem in layer.problems if layer.framing else ():  # what a source holds beside its records
            if not problem.is_damage:
                terminal.warn(inputs.describe(problem))
    return 0
