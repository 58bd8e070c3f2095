"""`find`: a line for each match, as it is found; or what replacing would do, and doing it."""

import argparse
from itertools import chain, islice
from typing import Final

from protoloupe.analysis.search import Mode, SearchQuery, list_matches, preview, replace_all
from protoloupe.cli import inputs, outputs, terminal
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.errors import EditError
from protoloupe.tree.nodes import Node

_MODES: Final = {
    Mode.TEXT: "only text, in strings and bytes",
    Mode.REGEX: "a regular expression, in strings and bytes",
    Mode.NUMBER: "only an equal number",
    Mode.ENUM: "a part of an enum value's name",
    Mode.FIELD: "a part of a field's name, or its number",
    Mode.HEX: "bytes such as '0a ff', in tags and lengths too",
}


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("text", metavar="TEXT", help="a part of a string or of bytes, an equal number, or an enum name")
    modes = parser.add_argument_group("what TEXT is").add_mutually_exclusive_group()
    for mode, meaning in _MODES.items():
        modes.add_argument(f"--{mode.value}", dest="mode", action="store_const", const=mode, help=meaning)
    parser.add_argument("-i", "--ignore-case", action="store_true", help="take upper and lower case as the same")
    parser.add_argument("-w", "--whole", action="store_true", help="match the whole value or name")
    parser.add_argument("--under", default="", metavar="PATH", help="search only this field")
    parser.add_argument("--unpack", action="store_true", help="look inside base64 and compressed fields too (slow)")
    parser.add_argument("--replace", metavar="NEW", help="show each replacement; make them with -o or --in-place")
    outputs.add_target(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    if arguments.replace is None and outputs.has_target(arguments):
        raise EditError("-o and --in-place write the result of --replace, which is missing")
    query = SearchQuery(
        arguments.text, arguments.mode or Mode.VALUE, arguments.ignore_case, arguments.whole, arguments.unpack
    )
    document = inputs.open_document(arguments)
    top = inputs.find_node(document, arguments.under)
    if arguments.replace is not None:
        return _replace(document, top, query, arguments)
    matches = list_matches(top, query, _warn_of_unsearched)
    first = list(islice(matches, 1))
    terminal.write_lines(f"{match.path or '.'}\t{match.value}" for match in chain(first, matches))
    return int(not first)


def _warn_of_unsearched(path: str, reason: str) -> None:
    terminal.warn(f"{path} could not be unpacked whole, so it may hold more matches: {reason}")


def _replace(document: Document, top: Node, query: SearchQuery, arguments: argparse.Namespace) -> int:
    replacements = list(preview(top, query, arguments.replace, _warn_of_unsearched))
    if doubtful := sum(each.is_doubtful for each in replacements):
        terminal.warn(f"the text is also replaced in {counted(doubtful, 'binary value')}; --under narrows the search")
    if outputs.has_target(arguments):
        replace_all(document, replacements)
        outputs.save(document, arguments)
        if kept := sum(each.text is None for each in replacements):
            terminal.warn(f"{kept:,} of {len(replacements):,} matches stayed unchanged; each such line says why")
    if arguments.output != "-":
        terminal.write_lines(f"{each.path}\t{each.old}\t{each.new}" for each in replacements)
    return int(not replacements)
