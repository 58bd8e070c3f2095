"""Values as text, for whole nodes: what `get` prints and what `set` takes."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from protoloupe import notation
from protoloupe.containers.protocols import Context
from protoloupe.editing import operations
from protoloupe.editing.message_diff import reconcile
from protoloupe.editing.patches import Patch
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.index.buffer import Buffer
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Region
from protoloupe.index.scanners import FIELDS, packed_scanner
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, PackedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.paths import sole_element
from protoloupe.tree.scalar_text import format_key, format_value, is_integer, parse_value
from protoloupe.tree.summary import DURATION, TIMESTAMP
from protoloupe.wire import codec, faults
from protoloupe.wire.scalars import SCALARS

Syntax = Literal["text", "json"]


def context_of(node: MessageNode) -> Context:
    return node.snapshot.decoding.context(node.descriptor, node.own_number_path)


def message_text(node: MessageNode, syntax: Syntax = "text", losses: list[str] | None = None) -> Iterator[str]:
    return notation.write_message(node.payload, context_of(node), syntax, losses=losses)


def value_text(node: Node, losses: list[str] | None = None) -> Iterator[str]:
    """In pieces, since a value can be gigabytes long. A list has a line for each element.

    What a message's text leaves out, being damaged or too deep, is appended to `losses`.
    """
    require_read(node)
    if _is_hex(node):
        yield from (chunk.hex() for chunk in node.payload.chunks())
    elif isinstance(node, ScalarNode):
        yield format_value(node.value, node.scalar, node.enum_type)
    elif isinstance(node, MessageNode) and _is_json_value(node):
        text = "".join(notation.write_message(node.payload, context_of(node), "json", losses=losses, one_line=True))
        yield json.loads(text) if text.startswith('"') else text
    elif isinstance(node, MessageNode):
        pending = ""  # held back, so that the last newline can be dropped
        pieces = notation.write_message(node.payload, context_of(node), "text", losses=losses, by_number=True)
        for piece in filter(None, pieces):
            yield pending
            pending = piece
        yield pending.removesuffix("\n")
    elif isinstance(node, ListNode):
        for position, element in enumerate(node.elements):
            key = "" if element.place.key is None else f"{format_key(element.place.key)}: "
            is_message = isinstance(element, MessageNode) and not _is_json_value(element)
            yield ("\n" if position else "") + key + ("{\n" if is_message else "")
            yield from value_text(element, losses)
            yield "\n}" if is_message else ""


def payload_chunks(node: Node) -> Iterator[bytes]:
    """The bytes after a field's tag and length. For a list, those of its elements one after another."""
    require_read(node)
    require_binary_form(node)
    if not isinstance(node, FieldList):
        yield from node.payload.chunks()
        return
    for occurrence in node.occurrences:
        yield from occurrence.content.data.chunks()


def require_binary_form(node: Node) -> None:
    """Raises FormatError for a part of a text with no schema, whose bytes hold made-up numbers. A string has none."""
    is_text = bool(node.field and node.field.kind in ("string", "bytes"))
    if has_own_names(node.snapshot.decoding.message_type) and not is_text:
        raise FormatError("a text with no schema has no binary form, since only a schema gives its names numbers")


def require_read(node: Node) -> None:
    """Raises LimitError for a field that has a value, but one that is past a limit."""
    if isinstance(node, DamageNode) and node.is_unsupported and node.field:
        raise LimitError(node.cause)


def _is_hex(node: Node) -> bool:
    """A field that is declared as bytes stays bytes here, though the tree shows the message in it."""
    if isinstance(node, ScalarNode):
        return node.scalar.name == "bytes"
    is_bytes = bool(node.field and node.field.scalar is SCALARS["bytes"]) and not isinstance(node, FieldList)
    return isinstance(node, DamageNode) or (is_bytes and not node.layers and not node.place.is_reread)


def _is_json_value(node: MessageNode) -> bool:
    """Whether it is a value of no fixed kind in JSON that has no schema. It is printed and typed as JSON."""
    return bool(node.field and has_own_names(node.field.descriptor)) and not has_own_names(node.descriptor)


def assign(node: Node, text: str) -> list[Patch]:
    """Raises EditError or FormatError for text that does not fit."""
    if isinstance(node, FieldList) and not (node.field and node.field.is_packable):
        node = sole_element(node)
    if isinstance(node, MessageNode) and _is_json_value(node):
        with suppress(FormatError):
            return assign_message(node, text, "json")
        return assign_message(node, format_key(text), "json")
    if isinstance(node, ScalarNode):
        return _assign_scalar(node, text)
    if _is_hex(node):
        return operations.write(node, Rope(SCALARS["bytes"].encode(parse_value(text, SCALARS["bytes"]))))
    if isinstance(node, MessageNode):
        if has_own_names(node.descriptor) and text.lstrip().startswith("{"):
            return assign_message(node, text, "json")
        is_time = bool(node.descriptor and node.descriptor.full_name in (TIMESTAMP, DURATION))
        if is_time and text.strip().lstrip("-")[:1].isdigit():
            return assign_message(node, format_key(text.strip()), "json")
        return assign_message(node, text, "text")
    return _assign_numbers(node, text)


def assign_message(node: MessageNode, text: str, syntax: Syntax) -> list[Patch]:
    """Change only the fields in which the text differs from what the message would be written as."""
    context = context_of(node)
    after = notation.read_message(text, context, syntax)
    if not node.is_present:
        return operations.write(node, Rope(after))
    before = notation.read_message(
        "".join(message_text(node, syntax, None if syntax == "text" else [])), context, syntax
    )
    return reconcile(node, before, after)


def assign_payload(node: Node, payload: Rope) -> list[Patch]:
    if isinstance(node, ScalarNode) and node.scalar.is_packable:
        fields = operations.enveloped(1, node.wire_type, payload.slice(0, 11)).read()
        if faults.first_fault(fields) or len(list(codec.decode_fields(fields))) > 1:
            raise EditError(f"these {payload.size:,} bytes are not one {node.type_name}")
    elif isinstance(node, ScalarNode) and node.field and node.field.checks_utf8 and not is_utf8(payload):
        raise EditError(f"{node.path} must hold UTF-8, and this is not; a bytes field can hold anything")
    if isinstance(node, FieldList) and node.field and node.field.packed_tag:
        return _replace_list(node, _split_numbers(node, payload))
    return operations.write(node, payload)


def require_message(node: Node, payload: Rope) -> None:
    """Where the schema calls for a message, raises EditError for bytes whose top level does not parse as one."""
    if isinstance(node, MessageNode) and (node.field.message_type if node.field else node.descriptor):
        damage = OccurrenceTable(Region(Buffer(payload), 0, payload.size), FIELDS).damage
        if damage:
            cause = damage.message
            raise EditError(f"{node.path or 'the top level'} holds {node.type_name}, and this is no message: {cause}")


def is_utf8(payload: Rope) -> bool:
    try:
        for _ in codecs.iterdecode(payload.chunks(), "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _assign_scalar(node: ScalarNode, text: str) -> list[Patch]:
    scalar = node.scalar
    if node.is_guess and not node.is_present and is_integer(text):
        scalar = SCALARS["int64" if text.strip()[0] == "-" else "uint64"]
    value = parse_value(text, scalar, node.enum_type)
    try:
        payload = Rope(scalar.encode(value))
    except UnicodeEncodeError:
        raise EditError("the text holds half of a surrogate pair, which UTF-8 cannot store") from None
    if not scalar.is_packable:
        return assign_payload(node, payload)
    is_same = node.is_present and format_value(node.value, scalar) == format_value(
        scalar.decode(payload.read()), scalar
    )
    return [] if is_same else operations.write(node, payload, scalar.wire_type)


def _assign_numbers(node: Node, text: str) -> list[Patch]:
    scalar = node.scalar if isinstance(node, PackedNode) else node.field.scalar if node.field else None
    if not isinstance(node, ListNode) or isinstance(node, MapNode) or not scalar or not scalar.is_packable:
        raise EditError(f"{node.path or 'the document'} is a list: set one element, as in {node.path}[0] or [+]")
    enum_type = node.field.enum_type if node.field else None
    words = text.strip().removeprefix("[").removesuffix("]").replace(",", " ").split()
    payloads = [scalar.encode(parse_value(word, scalar, enum_type)) for word in words]
    if isinstance(node, PackedNode):
        return operations.write(node, Rope(b"".join(payloads)))
    return _replace_list(node, payloads)


def _split_numbers(node: FieldList, packed: Rope) -> list[bytes]:
    assert node.field
    table = OccurrenceTable(Region(Buffer(packed), 0, packed.size), packed_scanner(node.field.wire_type))
    if table.damage:
        raise FormatError(table.damage.message)
    return [element.content.read() for element in table.select()]


def _replace_list(node: ListNode, payloads: list[bytes]) -> list[Patch]:
    """Elements that are there are set where they lie; the rest are added or removed."""
    elements = node.elements
    if not payloads:
        return operations.delete(node)
    patches = [
        patch
        for element, new in zip(elements, payloads, strict=False)
        for patch in operations.write(element, Rope(new))
    ]
    patches += [patch for element in elements[len(payloads) :] for patch in operations.delete(element)]
    return patches + operations.insert(node, None, [Rope(payload) for payload in payloads[len(elements) :]])
