"""Which rows a form has, and in what order. Values are read later, and only for the rows in sight."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import islice
from typing import Final, NamedTuple

from protoloupe.schema.fields import ANY_TYPE, FieldInfo
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node

MAX_INLINE_ELEMENTS: Final = 8
_MAX_ELEMENTS: Final = 100  # of a list that is itself selected
_MAX_UNDECLARED: Final = 1000


class RowRole(Enum):
    """What a row of the form stands for."""

    VALUE = auto()  # a field or an element: its editor, or else a link into it
    LIST = auto()
    ENTRY = auto()  # of a map, with its key
    ONEOF = auto()  # its node is the message, and its field the first member
    ANY_TYPE = auto()  # its node is the Any


class FormRow(NamedTuple):
    """One row of a form. Its `key` stays the same through edits, so that its widget and the focus do too."""

    key: tuple[int | str, ...]  # starts with the key of the row that it is indented under
    role: RowRole
    label: str
    find: Callable[[], Node]
    field: FieldInfo | None = None

    @property
    def depth(self) -> int:
        return len(self.key) - 1

    @property
    def title(self) -> str:
        """A required field has a star."""
        return f"{self.label} *" if self.field and self.field.is_required else self.label


def form_rows(node: Node) -> list[FormRow]:
    """For a message, its declared fields in their order and then any others. For a short list, its elements."""
    if isinstance(node, MessageNode):
        if node.is_any and (packed := packed_message(node)):
            return [FormRow(("@type",), RowRole.ANY_TYPE, "type", lambda: node), *_field_rows(packed)]
        picker = [FormRow(("@type",), RowRole.ANY_TYPE, "type", lambda: node)] if node.is_any else []
        return [*picker, *_field_rows(node)]
    return list(_element_rows(node, (), _MAX_ELEMENTS)) if isinstance(node, FieldList) else []


def packed_message(any_node: MessageNode) -> MessageNode | None:
    """What an Any holds, where its type is known."""
    value = any_node.get("value")
    return value if isinstance(value, MessageNode) and value.descriptor else None


def chosen_member(message: MessageNode, first: FieldInfo) -> FieldInfo | None:
    """The member of a oneof that is set."""
    return next(
        (
            each
            for each in oneof_members(message, first)
            if each.number in message.tags_by_number and message.live(each)
        ),
        None,
    )


def oneof_members(message: MessageNode, first: FieldInfo) -> list[FieldInfo]:
    return [field for number in (first.number, *first.oneof_siblings) if (field := message.declared(number))]


def enclosing_form(node: Node) -> Node | None:
    """The message in whose form this node has its row, or for a record the stream."""
    outer = node.parent
    while outer and not isinstance(outer, MessageNode | StreamNode):
        outer = outer.parent
    around = outer.parent if outer else None
    return around if isinstance(around, MessageNode) and around.is_any and packed_message(around) else outer


def _field_rows(message: MessageNode) -> Iterator[FormRow]:
    oneofs: set[str] = set()
    for field in message.layout.declared if message.layout else ():
        if not field.oneof or not field.oneof_siblings:
            yield from _rows_of(message, field, (field.number,))
        elif field.oneof not in oneofs:
            oneofs.add(field.oneof)
            yield FormRow((field.oneof,), RowRole.ONEOF, field.oneof, lambda: message, field)
            if member := chosen_member(message, field):
                yield from _rows_of(message, member, (field.oneof, member.number))
    undeclared = (number for number in message.tags_by_number if not message.declared(number))
    for number in sorted(islice(undeclared, _MAX_UNDECLARED)):
        is_list = len(message.occurrences(number)) > 1
        find = partial(_undeclared, message, number)
        yield FormRow((number,), RowRole.LIST if is_list else RowRole.VALUE, message.label_for(number), find)
        if is_list:
            yield from _element_rows(find(), (number,), MAX_INLINE_ELEMENTS)
    for at, damage in enumerate(message.damage[:1]):
        yield FormRow(("!damage",), RowRole.VALUE, damage.label, partial(message.damage.__getitem__, at))


def _undeclared(message: MessageNode, number: int) -> Node:
    return message.rows_of(number)[0]


def _rows_of(message: MessageNode, field: FieldInfo, key: tuple[int | str, ...]) -> Iterator[FormRow]:
    find, is_present = partial(message.child, field), field.number in message.tags_by_number
    if field.is_repeated:
        yield FormRow(key, RowRole.LIST, field.name, find, field)
        if is_present:
            yield from _element_rows(find(), key, MAX_INLINE_ELEMENTS)
    elif field.message_type and field.message_type.full_name == ANY_TYPE:
        yield FormRow(key, RowRole.ANY_TYPE, field.name, find, field)
        if is_present:
            yield FormRow((*key, "value"), RowRole.VALUE, "value", find)
    else:
        yield FormRow(key, RowRole.VALUE, field.name, find, field)


def _element_rows(items: Node, key: tuple[int | str, ...], most: int) -> Iterator[FormRow]:
    """None for a long list, or for declared numbers, which are typed in one line."""
    if not isinstance(items, FieldList) or (items.field and items.field.is_packable) or len(items.occurrences) > most:
        return
    role = RowRole.ENTRY if isinstance(items, MapNode) else RowRole.VALUE
    for index in range(len(items.counted)):
        yield FormRow((*key, f"[{index}]"), role, f"[{index}]", partial(_element, items, index))


def _element(items: ListNode, index: int) -> Node:
    return items.elements[index]
