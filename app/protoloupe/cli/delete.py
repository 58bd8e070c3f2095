"""`delete`: remove fields, elements or map entries."""

import argparse

from protoloupe.cli import inputs, many, outputs, terminal
from protoloupe.document.document import Document
from protoloupe.editing.deletion import delete_together, first_shifted
from protoloupe.tree import paths


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="applied from left to right")
    parser.add_argument("--together", action="store_true", help="find every PATH before removing any")
    many.add_where(parser)
    outputs.add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_for_editing(arguments)
    is_plural = arguments.together and any(paths.plural(document.root, path) for path in arguments.paths)
    if arguments.where is not None or is_plural:
        _delete_many(document, arguments.paths, arguments.where)
    elif arguments.together:
        delete_together(document, arguments.paths)
    else:
        if shifted := first_shifted(document.root, arguments.paths):
            terminal.warn(
                f"an earlier removal shifts the indexes, so {shifted} does not name what it did in the file; "
                "--together finds every path first"
            )
        for path in arguments.paths:
            if paths.plural(document.root, path):
                _delete_many(document, [path], None)
            else:
                document.delete(path)
    outputs.save(document, arguments)
    return 0


def _delete_many(document: Document, targets: list[str], where: str | None) -> None:
    from protoloupe.analysis.wildcards.changing import delete_values

    many.report_edit(targets, delete_values(document, targets, where), where)
