"""The options that every command takes for reading a FILE, and opening it with them."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

from protoloupe.cli import terminal
from protoloupe.cli.text_notes import warn_of_notes
from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED, Problem
from protoloupe.containers.registry import traits_of
from protoloupe.containers.stack import split_layers
from protoloupe.document.document import Document, Options
from protoloupe.editing.validation import NotRecognised, damage_around, find_problems
from protoloupe.errors import FileError, FormatError, LimitError, PathError, SchemaError
from protoloupe.schema.registry import Registry
from protoloupe.storage.files import read_stream
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import DAMAGE, FieldPath
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.tree.scalar_text import printable

_MAX_SCHEMA_WARNINGS: Final = 5
_CHECKED_WHOLE_BELOW: Final = 4 << 20


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="or - for standard input")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a file")
    group.add_argument(
        "-s",
        "--schema",
        action="append",
        default=[],
        metavar="SOURCE",
        help="a .proto file, a folder, a descriptor set, generated code or a program; repeatable",
    )
    group.add_argument(
        "-I", dest="roots", action="append", default=[], metavar="DIR", help="an import root; repeatable"
    )
    group.add_argument("-t", "--type", metavar="NAME", help="the message type (default: detected)")
    group.add_argument("--raw", action="store_true", help="use no schema")
    group.add_argument("--container", metavar="A,B", help="the layers, outermost first, or none (default: detected)")
    group.add_argument(
        "--max-unpacked",
        type=_size,
        default=DEFAULT_MAX_UNPACKED,
        metavar="SIZE",
        help="the limit for a compressed layer, such as 64M (default: 4G)",
    )


def _size(text: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,20}(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?\s*", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text} is not a size such as 500K, 64M or 8G")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def whole_number(lowest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*[0-9]{1,18}\s*", text) or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text} is not a whole number from {lowest} up")
        return int(text)

    return parse


def load_registry(sources: list[str], roots: list[str]) -> Registry:
    registry = (
        Registry.load([Path(each) for each in sources], [Path(each) for each in roots]) if sources else Registry()
    )
    problems = list(registry.problems)
    if any(problem.is_harmless for problem in problems):
        from protoloupe.schema.load.cache import without_repeated_notes

        problems = without_repeated_notes(problems)
    if registry.own_formats:
        from protoloupe.analysis.format_check import withdraw_broken_formats  # on first use: most users have none

        problems = withdraw_broken_formats(registry) + problems
    for problem in problems[:_MAX_SCHEMA_WARNINGS]:
        terminal.warn(str(problem))
    if (more := len(problems) - _MAX_SCHEMA_WARNINGS) > 0:
        terminal.warn(f"and {more:,} more problems in the schemas")
    return registry


def options_from(arguments: argparse.Namespace) -> Options:
    layers = None if arguments.container is None else split_layers(arguments.container)
    registry = load_registry(arguments.schema, arguments.roots)
    return Options(registry, arguments.type, arguments.raw, layers, arguments.max_unpacked)


def open_unread(file: str, options: Options) -> Document:
    """Also gives a document for text that no type fits."""
    name = "standard input" if file == "-" else file
    try:
        return Document(standard_input(), options, name) if file == "-" else Document.open(Path(file), options)
    except (FormatError, LimitError) as error:
        raise type(error)(f"{name}: {error}") from error


def standard_input() -> Rope:
    if sys.stdin is None:
        raise FileError("standard input is closed")
    return read_stream(sys.stdin.buffer)


def open_document(arguments: argparse.Namespace, file: str | None = None, options: Options | None = None) -> Document:
    return require_read(open_unread(arguments.file if file is None else file, options or options_from(arguments)))


def open_for_editing(arguments: argparse.Namespace) -> Document:
    document = open_document(arguments)
    document.require_editable()
    warn_of_damage(document)
    return document


def require_read(document: Document) -> Document:
    if document.lacks_expected_type:
        form = traits_of(document.detection.unread_notation or document.layers[-1]).title
        ways = "give a schema with -s, or a type with -t" + (
            "; --raw reads its own names" if document.has_own_names else ""
        )
        raise SchemaError(f"{document.name} is {form}, and {document.detection.why_unread}: {ways}")
    return document


def warn_of_damage(document: Document, node: Node | None = None) -> None:
    """In a large file, only of damage on the way to the node. Raises FormatError if nothing at all can be read."""
    warn_of_notes(document)
    snapshot = document.snapshot
    is_small = snapshot.buffer.data.size < _CHECKED_WHOLE_BELOW
    problems = find_problems(snapshot) if is_small else damage_around(node or snapshot.root)
    if first := next((each for each in problems if each.is_damage or isinstance(each, NotRecognised)), None):
        state = "was not recognised" if isinstance(first, NotRecognised) else "is damaged"
        if isinstance(next(iter(snapshot.root.rows()), None), DamageNode):
            raise FormatError(f"nothing in {document.name} can be read, as it {state}: {describe(first)}")
        terminal.warn(f"{document.name} {state}: {describe(first)}")


def describe(problem: Problem) -> str:
    offset = [] if problem.offset is None else [f"offset {problem.offset} ({problem.offset:#x})"]
    path = str(FieldPath.parse(problem.path).without_last(DAMAGE))
    place = ", in ".join([*offset, *([path if len(path) < 200 else f"...{path[-200:]}"] if path else [])])
    return printable(f"{place}: {problem.message}" if place else problem.message)


def find_node(document: Document, path: str) -> Node:
    """The node at a path, with a warning if the file is damaged, which may be why the path fails."""
    try:
        node = document.node(path)
    except PathError:
        warn_of_damage(document)
        raise
    warn_of_damage(document, node)
    return node
