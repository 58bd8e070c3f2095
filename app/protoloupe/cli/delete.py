"""`delete`: remove fields, elements or map entries."""

import argparse

from protoloupe.cli import inputs, outputs, terminal
from protoloupe.editing.deletion import delete_together, first_shifted


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="applied from left to right")
    parser.add_argument("--together", action="store_true", help="find every PATH before removing any")
    outputs.add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_for_editing(arguments)
    if arguments.together:
        delete_together(document, arguments.paths)
    else:
        if shifted := first_shifted(document.root, arguments.paths):
            terminal.warn(
                f"an earlier removal shifts the indexes, so {shifted} does not name what it did in the file; "
                "--together finds every path first"
            )
        for path in arguments.paths:
            document.delete(path)
    outputs.save(document, arguments)
    return 0
