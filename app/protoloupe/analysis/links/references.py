"""Follow the catalogue's references, by index, id or name: from a value to its element, and back."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from protoloupe import progress
from protoloupe.analysis.links.link import Link, Relation
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree import paths
from protoloupe.tree.field_path import WILDCARD, FieldPath, Index, Name
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.references import field_name, references_from, references_to, scope_of
from protoloupe.tree.scalar_text import format_key
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire.scalars import Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.format_file import Reference


def targets(value: ScalarNode) -> Iterator[Link]:
    """The element that a value names; or, if there is none, a link that says so."""
    for reference in references_from(field_name(value)):
        if _counts(value, reference) and (scope := scope_of(value, reference)):
            items = paths.resolve(scope, reference.to)
            if isinstance(items, ListNode) and (element := _element(items, reference.key, value.value)):
                yield Link.to(element, Relation.TARGET)
            else:
                key = f"{reference.key} {format_key(value.value)[:80]}" if reference.key else f"[{value.value!s}]"
                yield Link(Relation.TARGET, None, f"{reference.to} has no {key}")


def uses(element: Node) -> Iterator[Link]:
    """The values that name an element of a list, in the order of the schema."""
    for reference, scope in references_to(element):
        last = element.field_path.last
        wanted = (
            _key_of(element, reference.key) if reference.key else last.position if isinstance(last, Index) else None
        )
        if wanted is not None:
            for value in flatten(_holders(scope, reference, wanted)):
                yield Link.to(value, Relation.USE, value.containing_message)


def _counts(value: ScalarNode, reference: Reference) -> bool:
    """Whether this value of the field refers to anything."""
    if not value.is_present and value.field and value.field.has_presence:
        return False
    if reference.zero_is_none and not value.value:
        return False
    last = value.field_path.last
    return not isinstance(last, Index) or last.position % reference.every == reference.first


def _element(items: ListNode, key: str, wanted: Value) -> Node | None:
    count = len(items.counted)
    if not key:
        return items.elements[wanted] if isinstance(wanted, int) and 0 <= wanted < count else None
    # Ids mostly count up from 1 or from 0.
    likely = [at for at in (wanted - 1, wanted) if 0 <= at < count] if isinstance(wanted, int) else []
    for positions in (likely, _candidates(items, [FieldPath.parse(key)], wanted)):
        for at in positions:
            if _key_of(items.elements[at], key) == wanted:
                return items.elements[at]
    return None


def _key_of(element: Node, key: str) -> Value | None:
    node = paths.resolve(element, key) if isinstance(element, MessageNode) else None
    return node.value if isinstance(node, ScalarNode) else None


def _candidates(items: ListNode, routes: list[FieldPath] | None, wanted: Value) -> Iterator[int]:
    """The positions of the elements in which one of the routes may lead to the value. With no routes, all."""
    from protoloupe.bulk.wildcards import may_hold  # on first use: it loads numpy

    count = len(items.counted)
    for at in range(count) if routes is None else may_hold(items, routes, wanted):
        progress.report("Looking up", at, count)
        yield at


def _holders(node: Node, reference: Reference, wanted: Value) -> Walk[ScalarNode]:
    """The reference's values below a node that are the wanted one."""
    if isinstance(node, ScalarNode):
        if node.value == wanted and _counts(node, reference):
            yield node
    elif isinstance(node, ListNode) and node.field:
        inner = node.field.message_type
        positions = _candidates(node, _routes(inner, reference) if inner else None, wanted)
        yield from (_holders(node.elements[at], reference, wanted) for at in positions)
    elif isinstance(node, MessageNode) and node.descriptor and node.is_present:
        for field in _leading_fields(node.descriptor, reference):
            yield _holders(node.child(field), reference, wanted)


@lru_cache(1024)
def _leading_fields(message: Descriptor, reference: Reference) -> list[FieldInfo]:
    """The fields that hold the reference, themselves or in a message below them that is no scope of its own."""

    def leads(field: FieldInfo, seen: set[str]) -> bool:
        if not (inner := field.message_type):
            return field.descriptor.full_name in reference.fields
        if inner.full_name in seen:
            return False
        seen.add(inner.full_name)
        return any(leads(each, seen) for each in layout_of(inner).declared)

    return [field for field in layout_of(message).declared if leads(field, {reference.within})]


def _routes(message: Descriptor, reference: Reference, around: tuple[Descriptor, ...] = ()) -> list[FieldPath] | None:
    """Every path from a message to the reference's fields. None where a type holds itself, so that they never end."""
    if message in around:
        return None
    found = []
    for field in _leading_fields(message, reference):
        stem = FieldPath((Name(field.name), WILDCARD) if field.is_repeated else (Name(field.name),))
        rests = _routes(field.message_type, reference, (*around, message)) if field.message_type else [FieldPath()]
        if rests is None:
            return None
        found += [stem / rest for rest in rests]
    return found
