"""A line for each row of the tree. The kernel prints the usual messages and lists, and the tree gives the rest."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from protoloupe.analysis.outline.printer_kernel import WHOLE_STRINGS_BELOW, OutlinePrinter
from protoloupe.bulk.printing import printed_elements
from protoloupe.containers.facts import HasFacts
from protoloupe.display import counted
from protoloupe.index.buffer import Buffer
from protoloupe.index.regions import Region
from protoloupe.notation.printer_kernel import DECLINED
from protoloupe.notation.printers import Plan, type_role
from protoloupe.schema import catalogue
from protoloupe.schema.flat_types import flat_types_of
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode, RepeatedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, Place, ScalarNode
from protoloupe.tree.record_facts import failure_of, label_of
from protoloupe.tree.scalar_text import printable, quoted
from protoloupe.tree.summary import iso_form, summarise
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_WORTH_A_KERNEL: Final = 1024  # bytes; less is shown sooner than its types are tabled
_SMALL: Final = 1 << 16  # a larger message is mostly lists or bytes, which need not be read whole
_DEEPEST_FOR_A_KERNEL: Final = codec.MAX_NESTING // 2


def outline(top: Node, levels: float) -> Iterator[bytes]:
    """Whole lines in UTF-8, for so many levels: from the node's own row, or from its children if it is the root."""
    if top.parent:
        return flatten(_Outline(top, levels).rows([top], 0))
    return flatten(_Outline(top, levels - 1).children(top, 0))


class _Outline:
    def __init__(self, top: Node, closed_indent: float) -> None:
        self._place = Place(top.snapshot)
        self._closed_indent = int(min(closed_indent, sys.maxsize))
        self._uses_kernel = top.size >= _WORTH_A_KERNEL and not top.snapshot.decoding.overrides
        self._printers: dict[Descriptor, tuple[OutlinePrinter, Plan]] = {}

    def rows(self, rows: Iterable[Node], indent: int) -> Walk[bytes]:
        for node in rows:
            is_open = node.may_have_children and indent < self._closed_indent
            yield f"{'  ' * indent}{_line(node, is_open)}\n".encode("utf-8", "surrogateescape")
            if is_open:
                yield self.children(node, indent + 1)

    def children(self, node: Node, indent: int) -> Walk[bytes]:
        descriptor = self._type_for_kernel(node)
        if descriptor is None:
            yield self.rows(node.rows(), indent)
            return
        printer, plan = self._printer(descriptor)
        type_row = plan.types.type_rows[descriptor]
        if isinstance(node, ListNode):
            field_row = plan.row_of(node.field) if isinstance(node, RepeatedNode) else -1
            for each in printed_elements(node, printer, type_row=type_row, field_row=field_row, indent=indent):
                yield self.rows([each], indent) if isinstance(each, Node) else self._text(printer, plan, each)
            return
        printer.load(data := node.payload.read())
        yield (
            self._text(printer, plan, data) if printer.print_root(type_row, indent) else self.rows(node.rows(), indent)
        )

    def _type_for_kernel(self, node: Node) -> Descriptor | None:
        """That of a message, of a stream's records, or of a list's message; if the kernel may print its rows."""
        if not self._uses_kernel or len(node.number_path) >= _DEEPEST_FOR_A_KERNEL:
            return None
        if isinstance(node, MessageNode):
            is_whole = len(node.regions) == 1 and not (node.occurrence and node.occurrence.missing)
            return node.descriptor if is_whole and node.regions[0].size < _SMALL else None
        if not isinstance(node, RepeatedNode | StreamNode) or node.size >= _SMALL * len(node.items):
            return None
        if len(node.counted) < len(node.items) or node.status is not FieldStatus.EFFECTIVE:
            return None
        if isinstance(node, StreamNode):
            return None if node.record_layers or isinstance(node.framing, HasFacts) else node.descriptor
        return node.containing_message.descriptor

    def _text(self, printer: OutlinePrinter, plan: Plan, data: bytes) -> bytes:
        """What was printed about the data, with its gaps filled."""
        text, buffer, taken = printer.take(), Buffer(Rope(data)), 0
        pieces: list[bytes] = []
        for at, row, start, end in printer.take_gaps():
            scalar = plan.types.fields[row].scalar
            assert scalar
            summary = summarise(ScalarNode(self._place, None, Region(buffer, start, end), scalar))
            pieces += text[taken:at], summary.encode()
            taken = at
        return b"".join([*pieces, text[taken:]])

    def _printer(self, descriptor: Descriptor) -> tuple[OutlinePrinter, Plan]:
        if descriptor not in self._printers:
            plan = _plan(descriptor)
            printer = OutlinePrinter(*plan.arguments)
            printer.start(self._closed_indent)
            self._printers |= dict.fromkeys(plan.types.type_rows, (printer, plan))
        return self._printers[descriptor]


@lru_cache(maxsize=64)
def _plan(descriptor: Descriptor) -> Plan:
    types = flat_types_of(descriptor)
    roles = {row: type_role(layout) for row, layout in types.layouts.items()}
    names = {row: f"  ({layout.descriptor.name})\n" for row, layout in types.layouts.items()}
    for row, value in types.enum_values.items():
        names[row] = f"{value.type.values_by_number[value.number].name} ({value.number})"
    for row, field in types.fields.items():
        names[row], names[row + 1] = field.name, f"  ({field.type_name})\n"
        names[row + 2] = f"  ({field.type_name}{'' if field.is_map else '[]'})\n"
        if field.kind == "bytes" and catalogue.embedded_type_name(field.descriptor.full_name):
            roles[row] = DECLINED
    return Plan.of(types, roles, names)


def _origin(node: Node) -> str:
    """Of a source's record, where it came from."""
    label = label_of(node) if isinstance(node, MessageNode) else ""
    return f"{label} · {failure}" if label and (failure := failure_of(node)) else label


def _line(node: Node, is_open: bool) -> str:
    if isinstance(node, DamageNode):
        return f"{node.type_name} at offset {node.start}, {counted(node.size, 'byte')}: {summarise(node)}"
    if isinstance(node, ScalarNode) and node.scalar.name == "string" and node.size < WHOLE_STRINGS_BELOW:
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
    remark = node.note.text if node.note else _origin(node)
    note = f"  # {printable(remark)}" if remark else ""
    return f"{printable(node.label)}{': ' if value else ''}{value}  ({', '.join([printable(kind), *marks])}){note}"
