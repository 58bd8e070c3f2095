"""The scalar values of plain records, each with its path, read without making nodes.

A record is plain where its wire order is its tree's order and every byte counts: each field is declared and occurs
once or in one stretch, and nothing is overridden, merged, guessed or damaged. Writers nearly always give such records.
Find, diff and the table's export read them here, and any other through the tree, with the same result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from protoloupe.analysis.leaves_kernel import MAP, MESSAGE, MESSAGES, REFUSED, SCALAR, SCALARS, LeafReader, Slot
from protoloupe.bulk.batches import BATCH_SIZE
from protoloupe.schema import catalogue
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, MessageLayout, layout_of
from protoloupe.tree.field_path import FieldPath, Index, Key, Name, Step
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, RepeatedNode, StreamNode
from protoloupe.wire import codec, guess

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

SMALL_BATCH: Final = 1 << 18  # a few milliseconds of a kernel that keeps the GIL
_MAX_SLOTS: Final = 50_000
_MAX_ONEOFS: Final = 63
_MAX_KEY_SIZE: Final = 1024


def has_small_elements(items: ListNode) -> bool:
    """Whether each can be read whole."""
    if isinstance(items, FieldList):
        blocks = [block for table in items.containing_message.tables for block in table.index.blocks]
        return all(
            block.tally[tag][1] <= 4 * BATCH_SIZE for block in blocks for tag in items.tags if tag in block.tally
        )
    return all(block.size <= 4 * BATCH_SIZE for table in items.tables for block in table.index.blocks)


def record_type(items: ListNode) -> Descriptor | None:
    """The type of a list's records, if they can be plain."""
    if items.snapshot.decoding.overrides or len(items.number_path) > codec.RUNTIME_MAX_NESTING:
        return None
    descriptor = None
    if isinstance(items, StreamNode) and not items.record_layers:
        descriptor = items.descriptor
    elif isinstance(items, RepeatedNode) and not isinstance(items, MapNode):
        descriptor = items.field.message_type
    return descriptor if descriptor and has_small_elements(items) else None


def path_of(slot: Slot) -> FieldPath:
    steps: list[Step] = []
    while slot.parent and slot.step:
        steps.append(slot.step)
        slot = slot.parent
    return FieldPath(tuple(reversed(steps)))


class RecordPaths:
    """The tree of the paths that records of one type have shown so far, and the reader that follows it.

    `prepare` sees each new slot, with its key's payload if it is a map's value. It may note things, or refuse it.
    """

    def __init__(self, descriptor: Descriptor, prepare: Callable[[Slot, bytes | None], None]) -> None:
        self.descriptor = descriptor
        self.reader = LeafReader(self._grow)
        self._prepare = prepare
        self.forget()

    @property
    def is_full(self) -> bool:
        """Records with ever new keys fill it. Until `forget`, one with a new path is then not plain."""
        return len(self.reader.slots) >= _MAX_SLOTS

    def forget(self) -> None:
        self.reader.slots.clear()
        self._named: dict[tuple[int, Step], Slot] = {}
        self._add(None, None, None, MESSAGE)
        self._refused = self._add(None, None, None, REFUSED)

    def _grow(self, parent: Slot, key: Any) -> Slot:
        field = parent.field
        if self.is_full:
            return self._refused
        if field and parent.shape == MESSAGES:
            return self._add(parent, Index.of(key), field, MESSAGE)
        if field and parent.shape == MAP:
            key_field, value_field = self._layout(field).declared
            if len(key) > _MAX_KEY_SIZE or (key_field.kind == "string" and not guess.is_text(key, len(key))):
                return self._refused
            return self._child(parent, Key.of(key_field.decode(key)), value_field, key)
        declared = self._layout(field).by_number.get(codec.decode_tag(key)[0])
        return (
            self._child(parent, Name(declared.name), declared) if declared and key in declared.tags else self._refused
        )

    def _layout(self, field: FieldInfo | None) -> MessageLayout:
        return layout_of(field.message_type if field else self.descriptor)

    def _child(self, parent: Slot, step: Step, field: FieldInfo, key: bytes | None = None) -> Slot:
        """A field has two tags where it can be packed, and a key has many spellings."""
        if (parent.index, step) not in self._named:
            self._named[parent.index, step] = self._add(parent, step, field, _shape(field), key)
        return self._named[parent.index, step]

    def _add(
        self, parent: Slot | None, step: Step | None, field: FieldInfo | None, shape: int, key: bytes | None = None
    ) -> Slot:
        slot = Slot(len(self.reader.slots), parent, step, field)
        self.reader.slots.append(slot)
        is_embedded = field and catalogue.embedded_type_name(field.descriptor.full_name)
        slot.shape = REFUSED if is_embedded else shape
        if shape == MAP:
            slot.key_tag, slot.value_tag = (each.tag for each in self._layout(field).declared)
        if field and field.oneof_siblings:
            slot.oneof_bit = 1 << field.descriptor.containing_oneof.index % _MAX_ONEOFS
        if parent:
            self._prepare(slot, key)
        if shape == MESSAGE:
            layout = self._layout(field)
            if layout.is_message_set or layout.descriptor.full_name == ANY_TYPE:
                slot.shape = REFUSED
            else:
                implicit = [each for each in layout.declared if _shape(each) == SCALAR and not each.has_presence]
                slot.defaults = [self._child(slot, Name(each.name), each) for each in implicit]
        return slot


def _shape(field: FieldInfo) -> int:
    if field.wire_type == codec.START_GROUP:
        return REFUSED
    if field.scalar:
        return SCALARS if field.is_repeated else SCALAR
    return MAP if field.is_map else MESSAGES if field.is_repeated else MESSAGE
