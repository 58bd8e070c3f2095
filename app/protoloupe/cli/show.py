"""`show`: the tree, a line for each row, as it is read."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence

from protoloupe.cli import inputs, terminal
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import printable, quoted
from protoloupe.tree.summary import counted, iso_form, summarise
from protoloupe.tree.traversal import Walk, flatten

_WHOLE_STRINGS_BELOW = 4096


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
    lines = _lines([node], "", levels) if node.parent else _lines(node.rows(), "", levels - 1)
    terminal.write_lines(flatten(lines))
    return 0


def _lines(rows: Sequence[Node], indent: str, levels_below: float) -> Walk[str]:
    for node in rows:
        is_open = node.may_have_children and levels_below > 0
        yield indent + _line(node, is_open)
        if is_open:
            yield _lines(node.rows(), indent + "  ", levels_below - 1)


def _line(node: Node, is_open: bool) -> str:
    if isinstance(node, DamageNode):
        return f"{node.type_name} at offset {node.start}, {counted(node.size, 'byte')}: {summarise(node)}"
    if isinstance(node, ScalarNode) and node.scalar.name == "string" and node.size < _WHOLE_STRINGS_BELOW:
        value = quoted(str(node.value))
    elif is_open and isinstance(node, MessageNode):
        value = iso_form(node) or ""
    elif is_open and isinstance(node, ListNode):
        value = counted(len(node.counted), "item")
    else:
        value = summarise(node)
    kind = " in ".join([node.type_name, *node.layers[::-1]]) + ("?" if node.is_guess else "")
    marks = [] if node.status is FieldStatus.EFFECTIVE else [node.status.value]
    if not node.is_present and not node.entry:
        marks.append("absent")
    note = f"  # {printable(node.note.text)}" if node.note else ""
    return f"{printable(node.label)}{': ' if value else ''}{value}  ({', '.join([printable(kind), *marks])}){note}"
