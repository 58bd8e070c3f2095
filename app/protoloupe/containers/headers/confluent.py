"""Confluent's header on Kafka messages: a zero byte, a 4-byte schema id, and the path to a type in that schema.

The path is a zigzag count and that many zigzag indexes; a lone 0 stands for `[0]`. A new header takes its schema id
from `confluent:ID`.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Final

from protoloupe.containers.probe import Soundness, examine
from protoloupe.containers.protocols import Context, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_MAX_INDEXES: Final = 32
_SCORES: Final = {Soundness.WHOLE: 0.77, Soundness.CUT_OFF: 0.35, Soundness.BROKEN: 0.25, Soundness.NONE: 0.0}


class Confluent(Wrapper):
    """The header of Confluent's Schema Registry serializers."""

    def score(self, data: Rope) -> float:
        try:
            schema_id, indexes, size = _read_header(data)
        except FormatError:
            return 0.0
        if not 0 < schema_id < 1 << 24 or len(indexes) > 4 or max(indexes) > 255:
            return 0.0
        # Any other path than a lone 0 is more often the start of a message behind some other header.
        return _SCORES[examine(data.slice(size))] * (1.0 if size == 6 else 0.7)

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        schema_id, indexes, size = _read_header(data)
        note = f"schema id {schema_id}, message index {'.'.join(map(str, indexes))}"
        message = Unwrapped.of_range(data, size, data.size, note)
        return replace(message, stated_types=partial(_types_at, indexes, context))

    def wrap(self, data: Rope, context: Context) -> Rope:
        schema_id = context.argument.strip() or "1"
        if not (schema_id.isdecimal() and len(schema_id) <= 10 and int(schema_id) < 1 << 32):
            raise FormatError(f"a schema id is a 32-bit number, as in confluent:42, not {context.argument!r}")
        indexes = _type_path(context)
        path = [0] if indexes == [0] else [len(indexes), *indexes]
        encoded_path = b"".join(codec.encode_varint(codec.encode_zigzag(number)) for number in path)
        return Rope(b"\0" + int(schema_id).to_bytes(4, "big") + encoded_path) + data


def _read_header(data: Rope) -> tuple[int, list[int], int]:
    head = data.read(0, 256)
    if len(head) < 6 or head[0]:
        raise FormatError("the data does not start with Confluent's header: a zero byte, a schema id and an index")
    count, offset = codec.decode_varint(head, 5)
    numbers = [count]
    for _ in range(min(count // 2, _MAX_INDEXES)):
        number, offset = codec.decode_varint(head, offset)
        numbers.append(number)
    if count // 2 > _MAX_INDEXES or any(number & 1 for number in numbers):
        raise FormatError("Confluent's header has no valid list of message indexes at offset 5")
    return int.from_bytes(head[1:5], "big"), [number // 2 for number in numbers[1:]] or [0], offset


def _types_at(indexes: list[int], context: Context) -> list[Descriptor]:
    """The type at this place in each of the user's files: only a registry knows which file the schema id means.

    Some serializers count the hidden types of map entries among the nested ones, and some do not.
    """
    found: list[Descriptor] = []
    for counts_entries in (True, False):
        for schema in context.registry.user_schemas:
            for file in schema.files:
                siblings, names = list(file.message_type), [file.package]
                for index in indexes:
                    if index >= len(siblings) or siblings[index].options.map_entry:
                        break
                    names.append(siblings[index].name)
                    siblings = [
                        each for each in siblings[index].nested_type if counts_entries or not each.options.map_entry
                    ]
                else:
                    found.append(schema.pool.FindMessageTypeByName(".".join(names).lstrip(".")))
    return list(dict.fromkeys(found))


def _type_path(context: Context) -> list[int]:
    """The type's place among the messages of its file, and of each message that it is nested in."""
    if context.message_type is None:
        return [0]
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    file = FileDescriptorProto.FromString(context.message_type.file.serialized_pb)
    siblings = file.message_type
    indexes = []
    for name in context.message_type.full_name.removeprefix(f"{file.package}.").split("."):
        indexes.append([message.name for message in siblings].index(name))
        siblings = siblings[indexes[-1]].nested_type
    return indexes
