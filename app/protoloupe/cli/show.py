"""`show`: the tree, a line for each row, as it is read."""

import argparse
from collections.abc import Iterator

from protoloupe.cli import inputs, terminal
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import printable, quoted
from protoloupe.tree.summary import counted, iso_form, summarise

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
    terminal.write_lines(_lines(node, arguments.depth))
    return 0


def _lines(top: Node, max_depth: int | None) -> Iterator[str]:
    pending = [iter([top] if top.parent else top.rows())]
    while pending:
        node = next(pending[-1], None)
        if node is None:
            pending.pop()
            continue
        depth = len(pending) - bool(top.parent)
        is_open = node.may_have_children and (max_depth is None or depth < max_depth)
        yield "  " * (len(pending) - 1) + _line(node, is_open)
        if is_open:
            pending.append(iter(node.rows()))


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
    marks += [] if node.is_present or node.entry else ["absent"]
    note = f"  # {printable(node.note)}" if node.note else ""
    return f"{printable(node.label)}{': ' if value else ''}{value}  ({', '.join([printable(kind), *marks])}){note}"
