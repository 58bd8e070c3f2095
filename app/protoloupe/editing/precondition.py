"""Preconditions: checksums of the bytes that an edit was made on, to tell later whether its path still names them.

An edit's own bytes must be unchanged. Each list element on the way to them must be unchanged too, or else be the only
one around with its key. Long runs of bytes are sampled, so the work is bounded. How the checksums are computed is part
of the journal's format.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice
from protoloupe.tree.list_nodes import ListNode, OccurrenceList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.record_facts import address_of

if TYPE_CHECKING:
    from protoloupe.editing.commands import Effect

_READ_WHOLE: Final = 64 << 10
_REPLACED_READ_WHOLE: Final = 1 << 20  # these bytes are about to go, so they get a closer look
_SAMPLES, _SAMPLE_SIZE = 8, 4096
_LEVELS: Final = 8
_NEIGHBOURS: Final = 256
_KEY_FIELDS: Final = ("name", "id", "key", "title", "label")


class ElementChecksums(NamedTuple):
    """The checksums by which a list element is known again."""

    content: int
    key: int
    list_length: int


class Precondition(NamedTuple):
    """The checksums that must match for an edit to be made again by its path."""

    was_present: bool
    subject: int
    replaced: int
    elements: tuple[ElementChecksums, ...]  # innermost first

    def is_in_place(self, node: Node) -> bool:
        """Whether the path leads through the same elements as it did."""
        found = list(_elements(node))
        return len(found) == len(self.elements) and all(map(_is_same_element, found, self.elements))

    def has_same_subject(self, subject: Node | None) -> bool:
        return self.subject == _content(subject)

    def replaces_same_bytes(self, effect: Effect) -> bool:
        return self.replaced == _replaced(effect)


def precondition(node: Node, subject: Node | None, effect: Effect, known: dict[str, ElementChecksums]) -> Precondition:
    """`known` is a cache for the edits of one snapshot."""
    checksums = []
    for element in _elements(subject or node):
        if element.path not in known:
            known[element.path] = ElementChecksums(_content(element), _key(element), len(_list_of(element).items))
        checksums.append(known[element.path])
    return Precondition(node.span is not None, _content(subject), _replaced(effect), tuple(checksums))


def neighbours(element: Node, reach: int = _NEIGHBOURS) -> Iterator[Node]:
    """The other elements of its list, up to `reach` places away."""
    items = _list_of(element)
    rows, position = items.rows(), items.row_at(element.span.start if element.span else 0) or 0
    return (rows[at] for at in range(max(position - reach, 0), min(position + reach + 1, len(rows))) if at != position)


def _list_of(element: Node) -> ListNode:
    if isinstance(element.parent, ListNode):
        return element.parent
    assert element.containing_message
    return OccurrenceList(element.containing_message, element.number)


def _elements(node: Node) -> Iterator[Node]:
    """The node and those around it that a path names by position. With no schema, any field may be repeated."""

    def upwards(each: Node | None) -> Iterator[Node]:
        while each:
            is_positional = each.place.is_single or not each.field
            is_number = isinstance(each, ScalarNode) and each.scalar.is_packable
            if each.occurrence and is_positional and not each.entry and not is_number:
                yield each
            each = each.parent

    return islice(upwards(node), _LEVELS)


def _is_same_element(element: Node, was: ElementChecksums) -> bool:
    if _key(element) != was.key:
        return False
    if _content(element) != was.content:
        is_shorter = len(_list_of(element).items) < was.list_length  # its namesake may be the one that is left
        return not is_shorter and all(_key(other) != was.key for other in neighbours(element))
    if element.payload.size <= _READ_WHOLE:
        return True
    alike = (other for other in neighbours(element) if other.size == element.size and _content(other) == was.content)
    return all(_key(other) != was.key or other.payload.equals(element.payload) for other in alike)


def _key(element: Node) -> int:
    """Of its naming fields where it has any, else of its first few values."""
    if not isinstance(element, MessageNode):
        return 0
    declared = element.descriptor.fields_by_name if element.descriptor else ()
    named = [field for name in _KEY_FIELDS if name in declared and (field := element.get(name)) and field.is_present]
    rows = (element.rows_of(number)[-1] for number in islice(element.tags_by_number, 12))
    values = named or islice((row for row in rows if isinstance(row, ScalarNode)), 4)
    checksums = [zlib.crc32(value.payload.read(0, 256), value.number) for value in values]
    address = address_of(element)  # rows of a database, or files, may well hold the same bytes
    return _joined([*checksums, zlib.crc32(address.encode())] if address else checksums)


def _content(node: Node | None) -> int:
    if not node or not (span := node.span):
        return 0
    return _checksum(node.payload if node.content else span.data, _READ_WHOLE)


def _replaced(effect: Effect) -> int:
    if effect.checksum is not None:
        return effect.checksum
    ranges = (region.buffer.data.slice(start, end) for region, start, end, *_ in effect.patches if start < end)
    return _joined(_checksum(data, _REPLACED_READ_WHOLE) for data in ranges)


def contents_checksum(splices: Iterable[Splice]) -> int:
    """Of the bytes that these splices put in. For an edit of a data file, those of its way back are checked."""
    return _joined(_checksum(each.content, _REPLACED_READ_WHOLE) for each in splices)


def _checksum(data: Rope, read_whole: int) -> int:
    checksum = zlib.crc32(b"%d" % data.size)
    if data.size <= read_whole:
        return zlib.crc32(data.read(), checksum)
    for sample in range(_SAMPLES):
        start = (data.size - _SAMPLE_SIZE) * sample // (_SAMPLES - 1)
        checksum = zlib.crc32(data.read(start, start + _SAMPLE_SIZE), checksum)
    return checksum


def _joined(checksums: Iterable[int]) -> int:
    return zlib.crc32(b"".join(checksum.to_bytes(4, "little") for checksum in checksums))
