"""Filling in a template from a node, within a bounded amount of reading."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.display import counted
from protoloupe.errors import EditError
from protoloupe.tree.field_path import WILDCARD, FieldPath, Index, Name, Selector, Step, Subscript, unquoted
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import format_key, format_value, parse_value, printable
from protoloupe.tree.summaries.parts import Line, Part, Role, join, text_of
from protoloupe.tree.summaries.templates import Filter, Placeholder, Template
from protoloupe.tree.summaries.values import brief_value, text_value
from protoloupe.wire.scalars import SCALARS

MAX_VALUES: Final = 8  # of one list
MAX_MAP_SIZE: Final = 500  # in entries: any look into a map reads all its keys
MORE: Final = (Part("…"),)
_MAX_READS: Final = 70  # nodes, for one summary
_MAX_SEARCHED: Final = 24  # elements, by one [*] or [a=b]
_MAX_LENGTH: Final = 160  # characters, after which a list takes no more values
_MAX_HEX: Final = 32  # bytes
_ROLES: Final = {"kind": Role.KIND, "name": Role.NAME}
_DIGITS: Final = 3


class _Value(NamedTuple):
    """A node on its way through a placeholder's filters, and its text once one of them has made it."""

    node: Node
    line: Line | None = None


class TemplateFiller(ABC):
    """Fills in the templates of one summary, and counts what it reads."""

    def __init__(self) -> None:
        self._reads_left = _MAX_READS

    @abstractmethod
    def nested(self, node: Node) -> Line:
        """The summary of a message or a list inside the one at hand."""

    @property
    def is_spent(self) -> bool:
        return self._reads_left <= 0

    def count_read(self) -> None:
        self._reads_left -= 1
        progress.report("Reading")

    def first_fit(self, templates: Sequence[Template], node: Node) -> Line | None:
        return next(filter(None, (self._fill(template, node) for template in templates)), None)

    def listed(self, lines: Iterator[Line], total: int, separator: str = ", ") -> Line:
        """The first lines, and a mark if that is not all of them."""
        shown, length = [], 0
        for line in islice(lines, MAX_VALUES):
            shown.append(line)
            length += len(text_of(line))
            if length > _MAX_LENGTH or self.is_spent:
                break
        return join([*shown, MORE] if shown and len(shown) < total else shown, separator)

    def _fill(self, template: Template, node: Node) -> Line | None:
        line: Line = ()
        for piece in template.pieces:
            if isinstance(piece, str):
                line += (Part(piece),)
            elif isinstance(piece, Template):
                line += self._fill(piece, node) or ()
            elif (filled := self._placeholder(piece, node)) is not None:
                line += filled
            else:
                return None
        return line

    def _placeholder(self, placeholder: Placeholder, node: Node) -> Line | None:
        arguments = {each.word: each.argument for each in placeholder.filters}
        found: Sequence[Node] = list(islice(self._follow(node, placeholder.path.steps), MAX_VALUES + 1))
        if "count" in arguments:
            count = count_of(found[0]) if len(found) == 1 else 0
            return (Part(counted(count, arguments["count"])),) if count else None
        is_map, may_be_more = False, self.is_spent and WILDCARD in placeholder.path.steps
        if len(found) == 1 and isinstance(whole := found[0], ListNode):
            is_map = isinstance(whole, MapNode)
            if is_too_large(whole):
                return (Part(counted(count_of(whole), "entry")),)
            found = whole.elements
        elif "default" not in arguments:
            found = [each for each in found if each.is_present or each.entry]
        lines = (self._element(each, placeholder.filters, is_map) for each in found[:MAX_VALUES])
        line = self.listed(filter(None, lines), len(found) + may_be_more, arguments.get("join", ", "))
        return line or None

    def _element(self, node: Node, filters: Sequence[Filter], with_key: bool) -> Line | None:
        self.count_read()
        value = _Value(node)
        for each in filters:
            if (filtered := self._apply(each, value)) is None:
                return None
            value = filtered
        line = self._line(value)
        return (*key_of(node), *line) if with_key else line

    def _line(self, value: _Value) -> Line:
        if value.line is not None:
            return value.line
        if not isinstance(value.node, ScalarNode):
            return self.nested(value.node)
        if (text := text_value(value.node)) is not None:
            return (Part(printable(text)),) if text else ()
        return (brief_value(value.node),)

    def _apply(self, step: Filter, value: _Value) -> _Value | None:
        node = value.node
        if step.word in ("default", "join"):
            return value
        if step.word == "field":
            return _Value(node, (Part(printable(node.label)),))
        if step.word in ("in", "id", "get"):
            found = self._look_up(node, step)
            return _Value(found) if found else None
        if step.word in ("quote", "round", "hex", "names", "dtype", "as"):
            return _format(step, value, node) if isinstance(node, ScalarNode) else value
        line = self._line(value)
        if not (text := text_of(line)):
            return None
        if step.word == "is":
            return _Value(node, (Part(""),)) if text == step.argument else None
        return _Value(node, (Part(_cut(step, text), _ROLES.get(step.word, line[0].role)),))

    def _look_up(self, node: Node, step: Filter) -> Node | None:
        """A field of a message; or the element that a number names, in a list of the nearest message that has one."""
        steps = FieldPath.parse(step.argument).steps
        if step.word == "get":
            return next(self._follow(node, steps), None)
        number = node.value if isinstance(node, ScalarNode) else None
        around = node.containing_message
        while around and isinstance(number, int):
            if isinstance(table := next(self._follow(around, steps), None), ListNode):
                return _element_at(table, number) if step.word == "in" else _element_with_id(table, number)
            around = around.containing_message
        return None

    def _follow(self, node: Node, steps: Sequence[Step]) -> Iterator[Node]:
        """Like `paths.expand`, but bounded, and what is not there gives nothing. A name may be that of a oneof."""
        if not steps:
            yield node
            return
        step, found = steps[0], None
        if isinstance(step, Name) and isinstance(node, MessageNode):
            self.count_read()
            found = _member(node, step.name)
        elif isinstance(step, Subscript) and isinstance(node, ListNode) and not is_too_large(node):
            if step == WILDCARD or isinstance(step, Selector):
                for element in node.elements[:_MAX_SEARCHED]:
                    if not isinstance(step, Selector) or self._is_selected(element, step):
                        yield from self._follow(element, steps[1:])
                    if self.is_spent:
                        return
            else:
                found = _subscripted(node, step)
        if found:
            yield from self._follow(found, steps[1:])

    def _is_selected(self, element: Node, selector: Selector) -> bool:
        node = next(self._follow(element, selector.field.steps), None)
        if not isinstance(node, ScalarNode):
            return False
        text = format_value(node.value, node.scalar, node.enum_type) if node.scalar.is_packable else text_value(node)
        return text == unquoted(selector.literal)


def is_too_large(node: ListNode) -> bool:
    return isinstance(node, MapNode) and len(node.items) > MAX_MAP_SIZE


def count_of(node: Node) -> int:
    """Of a list's elements. In a very large map, a key that occurs again counts again."""
    if not isinstance(node, ListNode):
        return 0
    return len(node.items if is_too_large(node) else node.counted)


def key_of(value: Node) -> Line:
    """What stands before a map's value."""
    key = value.place.key
    assert key is not None
    return Part(format_key(key[:_MAX_LENGTH] if isinstance(key, str) else key), Role.NAME), Part(": ")


def _element_at(table: ListNode, position: int) -> Node | None:
    if isinstance(table, MapNode):
        return table.lookup(position) if not is_too_large(table) and position in table.positions else None
    return table.elements[position] if 0 <= position < len(table.counted) else None


def _element_with_id(table: ListNode, number: int) -> Node | None:
    """Only where ids count up from 1 or from 0, since a summary may not search."""
    for element in (_element_at(table, number - 1), _element_at(table, number)):
        key = element.get("id") if isinstance(element, MessageNode) else None
        if isinstance(key, ScalarNode) and key.value == number:
            return element
    return None


def _member(message: MessageNode, name: str) -> Node | None:
    if not message.layout:
        return None
    if name not in message.layout.descriptor.oneofs_by_name:
        return message.get(name)
    present = (message.declared(number) for number in message.tags_by_number)
    return next((message.child(each) for each in present if each and each.oneof == name and message.live(each)), None)


def _subscripted(node: ListNode, step: Subscript) -> Node | None:
    if isinstance(node, MapNode):
        try:
            key = parse_value(unquoted(step.text), node.key_type)
        except EditError:
            return None
        return node.lookup(key) if key in node.positions else None
    count = len(node.counted)
    return node.elements[step.position] if isinstance(step, Index) and -count <= step.position < count else None


def _format(step: Filter, value: _Value, node: ScalarNode) -> _Value | None:
    """The filters that spell a scalar."""
    if step.word == "quote":
        return _Value(node, (brief_value(node),))
    if step.word == "hex":
        text = hex(int(node.value)) if node.scalar.limits else node.payload.read(0, _MAX_HEX).hex()
        return _Value(node, (Part(text, Role.NUMBER),))
    if step.word == "as":
        scalar = SCALARS[step.argument]
        if node.payload.size != len(scalar.encode(0.0)):
            return None
        return _Value(node, (Part(_rounded(float(scalar.decode(node.payload.read()))), Role.NUMBER),))
    if step.word == "round":
        is_float = node.scalar.is_packable and isinstance(node.value, float)
        return _Value(node, (Part(_rounded(float(node.value)), Role.NUMBER),)) if is_float else value
    name = step.names.get(str(node.value) if node.scalar.is_packable else text_value(node) or "")
    return _Value(node, (Part(printable(name), Role.KIND),)) if name else None


def _rounded(number: float) -> str:
    return f"{number:.0f}" if 10 ** (_DIGITS - 1) <= abs(number) < 1e9 else f"{number:.{_DIGITS}g}"


def _cut(step: Filter, text: str) -> str:
    """Text that lacks the separator stays whole."""
    if step.word == "after":
        return text.partition(step.argument)[2] or text
    if step.word == "before":
        return text.partition(step.argument)[0] or text
    return (text.rpartition(step.argument)[2] or text) if step.word == "last" else text
