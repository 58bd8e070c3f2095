"""The summary of any node: by the catalogue's templates, or else from its name and its first values."""

from __future__ import annotations

from itertools import islice
from typing import Final

from protoloupe.display import counted
from protoloupe.schema import catalogue
from protoloupe.tree.field_path import FRAME, Key
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.meanings import likely_meaning
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import FieldStatus, Node, ScalarNode
from protoloupe.tree.record_facts import failure_of, label_of
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summaries.filling import MAX_VALUES, MORE, TemplateFiller, count_of, is_too_large, key_of
from protoloupe.tree.summaries.parts import Line, Part, Role, join
from protoloupe.tree.summaries.templates import Template, templates_for
from protoloupe.tree.summaries.values import brief_value, scalar_row
from protoloupe.tree.summary import NAMING_FIELDS, iso_form, summarise, unwrapped

_MAX_DEPTH: Final = 10  # of messages inside messages, with templates
_MAX_PLAIN_DEPTH: Final = 2  # and without
_FIELDS_LOOKED_AT: Final = 12
_FIELDS_SHOWN: Final = 6
_SMALL: Final = 1 << 20  # with no template, nothing larger is entered


def summary_line(node: Node) -> Line:
    """One line that says what a node is. Raises SchemaError for a mistake in a template."""
    line, label = _Summariser().summarise(node), label_of(node)
    if failure := label and failure_of(node):
        line = (Part(printable(failure), Role.FAILURE), Part("  "), *line)
    if not label or FRAME in node.place.steps:  # a row that stands for no message has the label in its text
        return line
    return (Part(printable(label), Role.NAME), Part("  "), *line)


def has_template(node: Node) -> bool:
    """Whether the catalogue says how to summarise a message's type."""
    name = node.descriptor.full_name if isinstance(node, MessageNode) and node.descriptor else ""
    return any(name in format.keys.summaries for format in catalogue.formats_defining(name))


class _Summariser(TemplateFiller):
    """Makes one summary."""

    def __init__(self) -> None:
        super().__init__()
        self._depth = 0
        self._plain_depth = 0

    def summarise(self, node: Node) -> Line:
        if node.is_present and (line := self.first_fit(_field_templates(node), node)):
            return line
        if isinstance(node, ScalarNode):
            return scalar_row(node)
        if node.is_guess and (meaning := likely_meaning(node)):  # a UUID or an address that happens to parse
            return (Part(meaning.hint),)
        if isinstance(node, ListNode):
            return self._list(node)
        return self._message(node) if isinstance(node, MessageNode) else (Part(summarise(node)),)

    def nested(self, node: Node) -> Line:
        if isinstance(node, ScalarNode):
            return (brief_value(node),)
        if self._depth >= _MAX_DEPTH or self.is_spent:
            return MORE
        self._depth += 1
        self.count_read()
        line = self._list(node) if isinstance(node, ListNode) else ()
        line = self._message(node) if isinstance(node, MessageNode) else line
        self._depth -= 1
        return line

    def _message(self, node: MessageNode) -> Line:
        if not node.is_present:
            return ()
        if iso := iso_form(node):
            return (Part(iso, Role.NUMBER),)
        if node.is_any and isinstance(packed := node.get("value"), MessageNode) and packed.descriptor:
            return join(filter(None, [(Part(packed.descriptor.full_name, Role.KIND),), self.nested(packed)]), " ")
        if line := self.first_fit(_type_templates(node), node):
            return line
        if self._plain_depth > _MAX_PLAIN_DEPTH:
            return MORE
        self._plain_depth += 1
        line = self._first_values(node)
        self._plain_depth -= 1
        return line

    def _first_values(self, node: MessageNode) -> Line:
        """The name first, then plain values, then whatever else is there."""
        last_rows = (node.rows_of(number)[-1] for number in islice(node.tags_by_number, _FIELDS_LOOKED_AT))
        rows = [row for row in last_rows if row.status is not FieldStatus.OVERRIDDEN]
        if not rows:
            return () if node.damage else (Part("empty"),)
        rows.sort(key=lambda row: (not isinstance(row, ScalarNode), row.label not in NAMING_FIELDS, _is_opaque(row)))
        if self._plain_depth > 1 and isinstance(rows[0], ScalarNode):
            rows = [row for row in rows if isinstance(row, ScalarNode)]
        return self.listed(map(self._field, rows[:_FIELDS_SHOWN]), len(rows), "  ")

    def _field(self, row: Node) -> Line:
        """Names and enums speak for themselves; other values need their field's name."""
        self.count_read()
        label = printable(row.label)
        if isinstance(row, ScalarNode):
            value = brief_value(row)
            if value.role is Role.STRING:
                return (Part(value.text, Role.NAME) if row.label in NAMING_FIELDS else value,)
            return (value,) if row.enum_type else (Part(f"{label}: "), value)
        inner = self.nested(_inside(row)) if row.size <= _SMALL else ()
        return (Part(f"{label}: "), *inner) if inner and inner != MORE else (Part(label),)

    def _list(self, node: ListNode) -> Line:
        count = count_of(node)
        noun = "entry" if isinstance(node, MapNode) else "item" if node.containing_message else "record"
        first: Line = ()
        if count and node.containing_message and not is_too_large(node):
            if isinstance(node, MapNode):
                first = self.listed(map(self._entry, node.elements[:MAX_VALUES]), count)
            elif isinstance(head := node.elements[0], ScalarNode) or (
                not self._depth and head.size <= _SMALL and has_template(head)
            ):
                first = self.listed(map(self.nested, node.elements[:MAX_VALUES]), count)
                if self._depth:
                    return (Part("["), *first, Part("]"))
        return (Part(f"{counted(count, noun)}: "), *first) if first else (Part(counted(count, noun)),)

    def _entry(self, value: Node) -> Line:
        self.count_read()
        inside = _inside(value)
        if isinstance(inside, ListNode) and count_of(inside) == 1:
            inside = inside.elements[0]
        is_brief = isinstance(inside, ScalarNode) or (inside.size <= _SMALL and has_template(inside))
        return (*key_of(value), *self.nested(inside)) if is_brief else key_of(value)[:1]


def _is_opaque(node: Node) -> bool:
    """With no schema, text tells a record from its neighbours better than a number or bytes do."""
    return not node.field and not (node.scalar and node.scalar.name == "string")


def _inside(node: Node) -> Node:
    return node if has_template(node) else unwrapped(node)


def _type_templates(node: Node) -> tuple[Template, ...]:
    return templates_for(node.descriptor.full_name) if isinstance(node, MessageNode) and node.descriptor else ()


def _field_templates(node: Node) -> tuple[Template, ...]:
    """A field's templates are for its row as a whole, and those of a map's key for that key's value."""
    if node.entry and node.parent and node.parent.field and node.place.key is not None:
        return templates_for(node.parent.field.descriptor.full_name, str(Key.of(node.place.key)))
    is_whole = node.field and node.field.descriptor and not node.place.is_single and not node.place.is_reread
    return templates_for(node.field.descriptor.full_name) if node.field and is_whole else ()
