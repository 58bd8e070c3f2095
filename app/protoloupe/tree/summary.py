"""One short line for a node, so that a collapsed row is worth reading. The work is bounded, and the text inert."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.traits import ContainerKind
from protoloupe.display import counted, format_size
from protoloupe.schema import catalogue
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, MessageLayout, has_own_names
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import format_key, format_value, printable, quoted
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS, ScalarType

TIMESTAMP: Final = "google.protobuf.Timestamp"
DURATION: Final = "google.protobuf.Duration"

_WIDTH: Final = 120
_PART_WIDTH: Final = 40
_FIELDS_LOOKED_AT: Final = 12
_PARTS_SHOWN: Final = 4
_WRAPPERS_SKIPPED: Final = 2
_SMALL: Final = 1 << 20
NAMING_FIELDS: Final = ("name", "id", "key", "title", "label")
_SIGNATURES: Final = {
    b"\x89PNG": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"GIF8": "GIF image",
    b"RIFF": "RIFF media",
    b"%PDF": "PDF",
    b"\x93NUMPY": "NumPy array",
}


def summarise(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return _scalar(node, _WIDTH)
    if isinstance(node, MessageNode):
        return _message(node, depth=2)
    if isinstance(node, ListNode):
        return _list(node)
    return printable(node.cause) if isinstance(node, DamageNode) else ""


def summarise_fields(fields: Sequence[tuple[int, bytes]], layout: MessageLayout) -> str | None:
    """`summarise` of a message, from the tag and payload of each field. None unless it is plain numbers and text."""
    if layout.is_message_set or layout.descriptor.full_name in (TIMESTAMP, DURATION, ANY_TYPE):
        return None
    found = _plain_fields(fields, layout) or {}
    scalars = [each for each in islice(found.values(), _FIELDS_LOOKED_AT) if each[0].scalar and not each[0].is_repeated]
    scalars.sort(key=lambda each: each[0].name not in NAMING_FIELDS)
    parts = []
    for field, payload in scalars[:_PARTS_SHOWN]:
        if not field.scalar or field.kind == "bytes" or catalogue.embedded_type_name(field.descriptor.full_name):
            return None
        if field.kind == "string":
            parts.append(_quoted_start(payload[: 4 * _PART_WIDTH], len(payload), _PART_WIDTH))
        else:
            text = format_value(field.decode(payload), field.scalar, field.enum_type)
            parts.append(text if field.enum_type else f"{printable(field.name)}: {text}")
    return "  ".join(parts) or None


def _plain_fields(
    fields: Sequence[tuple[int, bytes]], layout: MessageLayout
) -> dict[int, tuple[FieldInfo, bytes]] | None:
    """By number. None if any is unknown or overridden."""
    found: dict[int, tuple[FieldInfo, bytes]] = {}
    for tag, payload in fields:
        field = layout.by_number.get(codec.decode_tag(tag)[0])
        if not field or tag not in field.tags or (field.number in found and not field.is_repeated):
            return None
        if field.closed_values is not None and (field.is_repeated or not field.admits(payload)):
            return None
        if field.oneof_siblings and any(number in found for number in field.oneof_siblings):
            return None
        found[field.number] = field, payload
    return found


def iso_form(node: MessageNode) -> str | None:
    """A Timestamp or Duration as JSON spells it; None for other messages, and for values out of range."""
    type_name = node.descriptor.full_name if node.descriptor else ""
    if type_name not in (TIMESTAMP, DURATION):
        return None
    seconds, nanos = (
        each.value if isinstance(each, ScalarNode) else None for each in map(node.get, ("seconds", "nanos"))
    )
    if not isinstance(seconds, int) or not isinstance(nanos, int) or abs(nanos) >= 10**9:
        return None
    fraction = f".{abs(nanos):09}".removesuffix("000").removesuffix("000") if nanos else ""
    if type_name == DURATION:
        return f"{'-' if min(seconds, nanos) < 0 else ''}{abs(seconds)}{fraction}s"
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return None
    return moment.isoformat().removesuffix("+00:00") + fraction + "Z" if nanos >= 0 else None


def _scalar(node: ScalarNode, width: int) -> str:
    return _number(node, width) if node.scalar.is_packable else _text_or_bytes(node, width)


def _number(node: ScalarNode, width: int) -> str:
    value = node.value
    text = format_value(value, node.scalar, node.enum_type)
    if width == _WIDTH and (likelier := _likelier_type(node)):
        return f"{text} (as {likelier.name}: {format_value(likelier.decode(node.payload.read()), likelier)})"
    has_number = node.enum_type and text != str(value) and not has_own_names(node.enum_type)
    return f"{text} ({value!s})" if has_number and width == _WIDTH else text


def _text_or_bytes(node: ScalarNode, width: int) -> str:
    payload = node.payload
    head = payload.read(0, 4 * width)
    text = head.decode("utf-8", "surrogateescape")
    if node.scalar.name == "string":
        return _quoted_start(head, payload.size, width)
    size = counted(payload.size, "byte") if payload.size < 1000 else format_size(payload.size)
    if kind := _format_name(head):
        return f"{size}, {kind}"
    if head and text[:width].isprintable():
        return _quoted_start(head, payload.size, width)
    if width < _WIDTH or not head:
        return size
    return f"{size}: {head[:16].hex(' ')}" + (" …" if payload.size > 16 else "")


def _quoted_start(head: bytes, size: int, width: int) -> str:
    text = head.decode("utf-8", "surrogateescape")
    return quoted(text[:width]) + ("…" if len(text) > width or len(head) < size else "")


def _likelier_type(node: ScalarNode) -> ScalarType | None:
    """With no schema a number is read as unsigned, which makes nonsense of a float or a negative number."""
    if not node.is_guess or not node.is_present or not isinstance(value := node.value, int):
        return None
    if node.wire_type == codec.VARINT:
        return SCALARS["int64"] if value >> 63 else None
    payload = node.payload.read()
    return SCALARS["float" if len(payload) == 4 else "double"] if guess.is_float(payload) else None


def _message(node: MessageNode, depth: int) -> str:
    if not node.is_present:
        return ""
    if iso := iso_form(node):
        return iso
    if node.is_any and isinstance(packed := node.get("value"), MessageNode) and packed.descriptor:
        return f"{packed.descriptor.full_name} {_message(packed, depth - 1) if depth else ''}".strip()
    numbers = list(islice(node.tags_by_number, _FIELDS_LOOKED_AT))
    names_first = sorted(numbers, key=lambda number: _label(node, number) not in NAMING_FIELDS)
    scalars = (row for row in _effective(node, names_first) if isinstance(row, ScalarNode))
    if parts := [_part(row) for row in islice(scalars, _PARTS_SHOWN)]:
        return "  ".join(parts)
    rows = list(_effective(node, numbers))
    if len(rows) == 1 and depth:
        only, inside = rows[0], unwrapped(rows[0])
        inner = (
            _message(inside, depth - 1) if isinstance(inside, MessageNode) else summarise(inside) if depth == 2 else ""
        )
        return f"{printable(only.label)}: {inner}" if inner else printable(only.label)
    return ", ".join(printable(row.label) for row in rows) or ("" if node.damage else "empty")


def _label(node: MessageNode, number: int) -> str:
    return field.name if (field := node.declared(number)) else node.label_for(number)


def _effective(node: MessageNode, numbers: list[int]) -> Iterator[Node]:
    return (row for number in numbers if (row := node.rows_of(number)[-1]).status is not FieldStatus.OVERRIDDEN)


def unwrapped(node: Node) -> Node:
    """Past small messages that hold only one message or list, as those of a tf.Example do."""
    for _ in range(_WRAPPERS_SKIPPED):
        if not isinstance(node, MessageNode) or node.size > _SMALL or len(node.tags_by_number) != 1:
            break
        inner = node.rows_of(next(iter(node.tags_by_number)))[-1]
        if not isinstance(inner, MessageNode | ListNode):
            break
        node = inner
    return node


def _part(row: ScalarNode) -> str:
    """Text and enum names speak for themselves; a number needs its field's name."""
    text = _scalar(row, _PART_WIDTH)
    return text if text[:1] == '"' or (row.enum_type and row.field) else f"{printable(row.label)}: {text}"


def _list(node: ListNode) -> str:
    count = len(node.counted)
    if isinstance(node, MapNode):
        head = counted(count, "entry")
        first = [_entry(value) for value in node.elements[:_PARTS_SHOWN]]
    else:
        head = counted(count, "item" if node.containing_message else "record")
        is_scalar = bool(count) and node.containing_message is not None and isinstance(node.elements[0], ScalarNode)
        elements = node.elements[: 2 * _PARTS_SHOWN] if is_scalar else ()
        first = [_scalar(element, _PART_WIDTH) for element in elements if isinstance(element, ScalarNode)]
    return f"{head}: {', '.join(first)}{', …' if count > len(first) else ''}" if first else head


def _entry(value: Node) -> str:
    key = format_key(value.place.key if value.place.key is not None else "")[:40]
    value = unwrapped(value)
    if isinstance(value, ListNode) and len(value.counted) == 1:
        value = value.elements[0]
    return f"{key}: {_scalar(value, _PART_WIDTH)}" if isinstance(value, ScalarNode) else key


def _format_name(head: bytes) -> str | None:
    """What some bytes are, by their signature."""
    for traits in registry.of_kind(ContainerKind.COMPRESSION, ContainerKind.ARCHIVE):
        if head.startswith(traits.signatures):
            return traits.name
    return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), None)
