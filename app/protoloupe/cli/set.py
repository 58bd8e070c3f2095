"""`set`: change or add values, and nothing else."""

import argparse
from pathlib import Path

from protoloupe.cli import inputs, outputs
from protoloupe.editing.set_from_text import require_message
from protoloupe.errors import EditError, FormatError
from protoloupe.storage.files import open_file


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("pairs", nargs="+", metavar="PATH VALUE", help="applied from left to right")
    parser.add_argument("--from-file", metavar="F", help="take the payload's bytes for one PATH from this file")
    outputs.add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    words, source = arguments.pairs, arguments.from_file
    if source is not None and len(words) != 1:
        raise EditError("--from-file takes one PATH and no VALUE")
    if source is None and len(words) % 2:
        raise EditError(f"the path {words[-1]} has no value")
    if source == arguments.file == "-":
        raise EditError("only one of FILE and --from-file can be standard input")
    document = inputs.open_for_editing(arguments)
    if source is not None:
        payload = inputs.standard_input() if source == "-" else open_file(Path(source)).data
        require_message(document.node(words[0], creating=True), payload)
        document.set_payload(words[0], payload)
    for path, value in zip(words[::2], words[1::2], strict=False):
        try:
            document.set(path, value)
        except (EditError, FormatError) as error:
            raise EditError(f"cannot set {path}: {error}") from error
    outputs.save(document, arguments)
    return 0
