"""`set`: change or add values, and nothing else."""

import argparse
from pathlib import Path

from protoloupe.cli import inputs, many, outputs, terminal
from protoloupe.document.document import Document
from protoloupe.editing.set_from_text import require_message
from protoloupe.errors import EditError, FormatError, PathError
from protoloupe.storage.files import open_file
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.field_path import APPEND, FieldPath


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("pairs", nargs="+", metavar="PATH VALUE", help="applied from left to right")
    parser.add_argument("--from-file", metavar="F", help="take the payload's bytes for one PATH from this file")
    many.add_where(parser)
    parser.add_argument("--expr", action="store_true", help="each VALUE is a SQL expression over the same element")
    outputs.add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    words, source = arguments.pairs, arguments.from_file
    if source is not None and len(words) != 1:
        raise EditError("--from-file takes one PATH and no VALUE")
    if source is None and len(words) % 2:
        raise EditError(f"the path {words[-1]} has no value")
    if source == arguments.file == "-":
        raise EditError("only one of FILE and --from-file can be standard input")
    if source is not None and arguments.expr:
        raise EditError("--from-file takes no VALUE, so there is nothing for --expr to evaluate")
    document = inputs.open_for_editing(arguments)
    pairs: list[tuple[str, str | Rope]] = list(zip(words[::2], words[1::2], strict=False))
    if source is not None:
        pairs = [(words[0], inputs.standard_input() if source == "-" else open_file(Path(source)).data)]
    if arguments.where is not None or arguments.expr:
        _set_many(document, pairs, arguments)
    else:
        for path, value in pairs:
            if paths.plural(document.root, path, creating=True):
                _set_many(document, [(path, value)], arguments)
            else:
                _set_one(document, path, value)
    outputs.save(document, arguments)
    return 0


def _set_one(document: Document, path: str, value: str | Rope) -> None:
    if isinstance(value, Rope):
        require_message(document.node(path, creating=True), value)
        document.set_payload(path, value)
        return
    try:
        document.node(path, creating=True)
        unknown = None
    except PathError as error:
        unknown = error
    try:
        document.set(path, value)
    except (EditError, FormatError) as error:
        raise EditError(f"cannot set {path}: {error}") from error
    if unknown and APPEND not in FieldPath.parse(path).steps:
        terminal.warn(f"{path} was added, and is a new name in this text: {unknown}")


def _set_many(document: Document, pairs: list[tuple[str, str | Rope]], arguments: argparse.Namespace) -> None:
    from protoloupe.analysis.wildcards.changing import set_values

    plain = [(path, value) for path, value in pairs if isinstance(value, str) and not arguments.expr]
    counts = document.edit_values(
        plain, lambda editor: set_values(editor, pairs, arguments.where, are_expressions=arguments.expr)
    )
    many.report_edit([path for path, _ in pairs], counts, arguments.where)
