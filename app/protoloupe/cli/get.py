"""`get`: one value, or a line for each of many."""

import argparse
from itertools import chain

from protoloupe.cli import inputs, many, outputs, terminal
from protoloupe.document.document import Document
from protoloupe.editing.set_from_text import payload_chunks, value_text
from protoloupe.errors import PathError
from protoloupe.tree import paths


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument(
        "path", metavar="PATH", help="such as graph.node[0].op_type, [*].name, or 7.1[0].4 with no schema"
    )
    many.add_where(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--binary", action="store_true", help="write the payload's bytes")
    form.add_argument("--json", action="store_true", help="print each value as ProtoJSON, on one line")


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_document(arguments)
    losses: list[str] = []
    if arguments.where is not None or _is_plural(document, arguments.path):
        _print_many(document, arguments, losses)
    elif arguments.binary:
        terminal.write_bytes(payload_chunks(inputs.find_node(document, arguments.path)))
    elif arguments.json:
        from protoloupe.analysis.wildcards.printing import json_text

        terminal.write_lines([json_text(inputs.find_node(document, arguments.path), losses)])
    else:
        terminal.write(chain(value_text(inputs.find_node(document, arguments.path), losses), "\n"))
    if losses:
        terminal.warn(f"the text is not exact: {outputs.list_losses(losses)}")
    return 0


def _is_plural(document: Document, path: str) -> bool:
    try:
        return paths.plural(document.root, path) is not None
    except PathError:
        inputs.warn_of_damage(document)
        raise


def _print_many(document: Document, arguments: argparse.Namespace, losses: list[str]) -> None:
    from protoloupe.analysis.wildcards import choosing, printing

    choice = choosing.choose(document.root, arguments.path, arguments.where)
    inputs.warn_of_damage(document, choice.items)
    if arguments.binary:
        terminal.write_bytes(printing.payloads(choice))
    else:
        terminal.write_bytes(printing.lines(choice, losses, as_json=arguments.json))
    many.warn_of_empty([arguments.path], [choice.size], arguments.where)
