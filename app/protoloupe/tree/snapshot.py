"""Snapshots, and how a field's bytes become a node: by the user's override, else by the schema, else by a guess."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from protoloupe.containers import registry
from protoloupe.containers.framings.lines import open_line
from protoloupe.containers.protocols import Frame
from protoloupe.containers.stack import Stack, open_stack
from protoloupe.errors import FormatError, LimitError, UnsupportedError
from protoloupe.index.buffer import Buffer
from protoloupe.index.regions import Layered, Occurrence, Region
from protoloupe.index.scanners import FIELDS
from protoloupe.lazy import cached
from protoloupe.notation.notes import TextNote
from protoloupe.schema import catalogue
from protoloupe.tree.field_path import Index
from protoloupe.tree.list_nodes import PackedNode, StreamNode
from protoloupe.tree.message_node import MAX_MERGED_PARTS, MessageNode
from protoloupe.tree.nodes import DamageNode, Node, NodeNote, NoteCause, Place, ScalarNode
from protoloupe.tree.overrides import MESSAGE, PACKED, DecodeOptions, FieldOverride
from protoloupe.wire import codec, guess
from protoloupe.wire.faults import Fault
from protoloupe.wire.scalars import SCALARS, ScalarType

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.binary_log import BinaryLog

_TOO_DEEP: Final = f"nested deeper than the limit of {codec.MAX_NESTING:,} levels, so it is kept and shown as bytes"
_UNSIGNED: Final = {codec.VARINT: "uint64", codec.FIXED32: "fixed32", codec.FIXED64: "fixed64"}
_NO_OVERRIDE: Final = FieldOverride()


class Snapshot:
    """One version of a document, with the options that decode it. It never changes, so any thread may read it."""

    def __init__(self, buffer: Buffer, stack: Stack, decoding: DecodeOptions) -> None:
        self.buffer = buffer
        self.stack = stack  # as it was opened; `buffer` has the edited bytes
        own_type = stack.opened[-1].own_type if stack.opened else None  # which changes with the text
        self.decoding = replace(decoding, message_type=own_type) if own_type else decoding
        # Told of each note, and its path, when a record or a field that holds text is read.
        self.on_text_note: Callable[[TextNote, str], None] | None = None

    @cached
    def root(self) -> MessageNode | StreamNode:
        size = self.buffer.data.size
        start = min(self.stack.margins[0], size)
        region = Region(self.buffer, start, max(start, size - self.stack.margins[1]))
        if self.stack.framing:
            layers = self.stack.record_layers
            return StreamNode(Place(self), None, region, self.stack.framing, layers, self.decoding.message_type)
        return MessageNode(Place(self), (), (region,), self.decoding.message_type)

    def read(self, place: Place, parts: Sequence[Occurrence]) -> Node:
        """The node for a field's occurrences: several where a message is split, none where it is absent."""
        field = place.field
        if (
            self.decoding.overrides
            and place.containing_message
            and (not field or field.scalar in (SCALARS["bytes"], SCALARS["string"]))
        ):
            override = self.decoding.overrides.get(
                (*place.containing_message.own_number_path, place.number), _NO_OVERRIDE
            )
            if (override.type or override.layers) and (not parts or override.fits(parts[-1].wire_type)):
                try:
                    return self.read_as(place, parts, override)
                except (FormatError, LimitError) as error:
                    node = self._read_plainly(place, parts)
                    node.note = NodeNote(NoteCause.OVERRIDE_FAILED, str(error))
                    return node
        return self._read_plainly(place, parts)

    def _read_plainly(self, place: Place, parts: Sequence[Occurrence]) -> Node:
        field, last = place.field, parts[-1] if parts else None
        if not field:
            return self.read_as(place, parts, _NO_OVERRIDE)
        if len(parts) > MAX_MERGED_PARTS:
            cause = (
                f"{field.name} is split into {len(parts):,} parts, and the limit for merging is {MAX_MERGED_PARTS:,}"
            )
            unread = DamageNode(place, parts[0].outer, parts[0].start, parts[-1].end, cause)
            unread.is_unsupported = True
            return unread
        if not field.scalar:
            return self._message_or_bytes(place, parts, [part.content for part in parts], field.message_type)
        if last and last.tag == field.packed_tag:
            return PackedNode(place, last, last.content, field.scalar)
        if last and last.is_packed_element:
            return self.read_element(place, last, field.scalar)
        if (
            field.scalar.name == "bytes"
            and place.containing_message
            and (node := self._read_embedded(place, place.containing_message, parts))
        ):
            return node
        return ScalarNode(place, last, last.content if last else None, field.scalar)

    def _read_embedded(self, place: Place, containing_message: MessageNode, parts: Sequence[Occurrence]) -> Node | None:
        """The value of an Any, or a bytes field that the catalogue says holds a message."""
        assert place.field
        if containing_message.is_any:
            descriptor = self.packed_type(containing_message)
            if not descriptor and parts:
                node = self.read_as(place, parts, _NO_OVERRIDE)
                node.note = NodeNote(
                    NoteCause.UNKNOWN_ANY_TYPE,
                    f"no loaded schema has the type {_packed_type_name(containing_message)!r}, so this is a guess",
                )
                return node
        elif (name := catalogue.embedded_type_name(place.field.descriptor.full_name)) == catalogue.BY_CALL:
            descriptor = self._logged_type(containing_message.containing_message)
        else:
            descriptor = self.decoding.registry.lookup(name, near=containing_message.descriptor) if name else None
            if descriptor and parts and (layers := catalogue.embedded_layers(place.field.descriptor.full_name)):
                return self._read_packed(place, parts, FieldOverride(descriptor.full_name, layers))
        return (
            self._message_or_bytes(place, parts, [part.content for part in parts], descriptor) if descriptor else None
        )

    def _logged_type(self, record: MessageNode | None) -> Descriptor | None:
        """The type of the message in a record of gRPC's binary log."""
        registry = self.decoding.registry
        if not registry.user_schemas or not record or record.parent is not self.root or not self._binary_log:
            return None
        step = record.place.steps[0]
        return self._binary_log.message_type(step.position, registry) if isinstance(step, Index) else None

    @cached
    def _binary_log(self) -> BinaryLog | None:
        from protoloupe.schema.binary_log import ENTRY_TYPE, BinaryLog

        log = self.root
        if not isinstance(log, StreamNode) or not log.descriptor or log.descriptor.full_name != ENTRY_TYPE:
            return None
        return BinaryLog(log.descriptor, lambda index: log.elements[index].payload.read())

    def _read_packed(self, place: Place, parts: Sequence[Occurrence], reading: FieldOverride) -> Node:
        """A message inside the layers that the catalogue states; or the bytes, with the reason why not."""
        try:
            return self.read_as(place, parts, reading)
        except (FormatError, LimitError) as error:
            node = ScalarNode(place, parts[-1], parts[-1].content, SCALARS["bytes"])
            node.note = NodeNote(NoteCause.OVERRIDE_FAILED, str(error))
            return node

    def packed_type(self, any_node: MessageNode) -> Descriptor | None:
        name = _packed_type_name(any_node)
        return self.decoding.registry.lookup(name, near=any_node.descriptor) if name and name.isascii() else None

    def read_as(self, place: Place, parts: Sequence[Occurrence], override: FieldOverride) -> Node:
        """Raises FormatError if the override's layers do not fit the bytes."""
        last = parts[-1] if parts else None
        descriptor = None
        if override.type not in ("", MESSAGE) and not override.scalar:
            descriptor = self.decoding.registry.lookup(override.type)
        if not last:
            if override.type and not override.scalar:
                return MessageNode(place, (), (), descriptor)
            node: Node = ScalarNode(place, None, None, override.scalar or SCALARS["string"])
            node.is_guess = not override.type
            return node
        content, stack = last.content, None
        if override.layers:
            context = self.decoding.context(descriptor)
            how = override.layers, descriptor
            stack, buffer = content.buffer.unpacked(
                content.start, how, lambda: open_stack(last.content.data, override.layers, context)
            )
            content = Layered(content, stack).region(buffer)
        type_name = override.type or _guess(last, content)
        scalar = SCALARS.get(type_name.removeprefix(PACKED))
        if stack and stack.framing:
            node = StreamNode(place, last, content, stack.framing, stack.record_layers, descriptor)
        elif not scalar or last.missing:
            node = self._message_or_bytes(place, (last,), [content], descriptor)
        elif scalar.is_packable and last.wire_type == codec.LENGTH_DELIMITED:
            node = PackedNode(place, last, content, scalar)
        else:
            node = (
                self.read_element(place, last, scalar)
                if last.is_packed_element
                else ScalarNode(place, last, content, scalar)
            )
        node.layers = override.layers
        self._tell_notes(stack, node)
        node.is_guess = not override.type and last.wire_type != codec.START_GROUP
        return node

    def read_like(self, place: Place, sibling: Node | None) -> Node:
        """An absent occurrence with no schema, to be read as its sibling is."""
        if isinstance(sibling, ScalarNode):
            return ScalarNode(place, None, None, sibling.scalar)
        return (
            MessageNode(place, (), (), sibling.descriptor) if isinstance(sibling, MessageNode) else self.read(place, ())
        )

    def read_message(self, place: Place, parts: Sequence[Occurrence]) -> MessageNode:
        assert place.field
        return MessageNode(place, parts, [part.content for part in parts], place.field.message_type)

    def read_element(self, place: Place, element: Occurrence, scalar: ScalarType) -> Node:
        if element.end - element.start > codec.MAX_VARINT_WIDTH:
            cause = "a packed list holds a varint of more than 10 bytes"
            return DamageNode(place, element.outer, element.start, element.end, cause)
        return ScalarNode(place, element, element.content, scalar)

    def read_record(self, place: Place, stream: StreamNode, frame: Occurrence | None) -> Node:
        descriptor = stream.descriptor
        if frame is None:
            return MessageNode(place, (), (), descriptor)
        content = frame.content
        details = stream.framing.read_frame(content.buffer.data, frame.start, stream.content.end)
        wrapper = details.wrapper if isinstance(details, Frame) else None
        if descriptor and isinstance(details, Frame) and details.type_name:
            descriptor = stream.framing.type_named(details.type_name, descriptor, self.decoding.registry)

        def unpack() -> Stack:
            context = self.decoding.context(descriptor, stream.number_path)
            stack = Stack(frame.content.data)
            if spelling := stream.spelling:
                line = open_line(stack.data, spelling, replace(context, stream=stream.payload))
                return Stack(line.data, (spelling.name,), (line,)).push_all(stream.record_layers[1:], context)
            if wrapper:
                unwrapped = replace(wrapper.unwrap(stack.data, context), within=None)
                stack = Stack(unwrapped.data, (wrapper.name,), (unwrapped,))
            for layer in stream.record_layers:
                stack = stack.push(layer, context)
            return stack

        if wrapper or stream.record_layers:
            try:
                stack, buffer = content.buffer.unpacked(content.start, (stream.record_layers, descriptor), unpack)
            except FormatError as error:
                unread = DamageNode(place, frame.outer, frame.start, frame.end, str(error))
                unread.is_unsupported = isinstance(error, UnsupportedError)
                return unread
            record = MessageNode(place, (frame,), (Layered(content, stack).region(buffer),), descriptor)
            self._tell_notes(stack, record)
            return record
        return MessageNode(place, (frame,), (content,), descriptor)

    def _tell_notes(self, stack: Stack | None, node: Node) -> None:
        if stack and self.on_text_note:
            for problem in stack.problems:
                if isinstance(problem, TextNote):
                    self.on_text_note(problem, node.path)

    def _message_or_bytes(
        self, place: Place, parts: Sequence[Occurrence], regions: Sequence[Region], descriptor: Descriptor | None
    ) -> Node:
        if parts and place.containing_message and len(place.containing_message.own_number_path) >= codec.MAX_NESTING:
            node = ScalarNode(place, parts[-1], regions[-1], SCALARS["bytes"])
            node.note = NodeNote(NoteCause.TOO_DEEP, _TOO_DEEP)
            return node
        return MessageNode(place, parts, regions, descriptor)


def _packed_type_name(any_node: MessageNode) -> str:
    urls = any_node.occurrences(1, (codec.make_tag(1, codec.LENGTH_DELIMITED),))
    return urls[-1].content.read(4096).decode("utf-8", "replace").rpartition("/")[2] if urls else ""


def _guess(occurrence: Occurrence, content: Region) -> str:
    if occurrence.wire_type in _UNSIGNED:
        return _UNSIGNED[occurrence.wire_type]
    if occurrence.wire_type == codec.START_GROUP or occurrence.missing:
        return MESSAGE
    guessed = guess.guess_payload(content.read(guess.SAMPLE_SIZE), content.size)
    if guessed == "message" and content.size > guess.SAMPLE_SIZE and not _goes_on_as_message(content):
        return "bytes"
    if guessed == "message" and registry.is_packed_too(content.data):
        return "bytes"
    return PACKED + "uint64" if guessed == "packed" else guessed


def _goes_on_as_message(content: Region) -> bool:
    """Raw data often starts like one long field. Follow the fields a few blocks further."""
    at = content.start
    for _ in range(16):
        block = FIELDS.scan(content.buffer.data, at, min(at + guess.SAMPLE_SIZE, content.end), content.end)
        if isinstance(block, Fault):
            return False
        at += block.size
        if at == content.end:
            break
    return True
