"""What reading a journal of version 1 needs. It is frozen: the journals that users hold will not change.

Version 1 stored an edit under a method's name, and checked it against the words in which the tree summarised its node.
So those words are kept here as they were.
"""

from __future__ import annotations

import zlib
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Final, NamedTuple

from protoloupe.editing.commands import Command, Overwrite, Repair
from protoloupe.editing.precondition import neighbours
from protoloupe.tree.field_path import Subscript
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import format_key, format_value, printable, quoted
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS

_NAMES: Final = {
    "set": "value",
    "set_payload": "payload",
    "patch_payload": "payload-part",
    "set_message": "message",
    "add": "default",
    "insert": "element",
    "delete": "removal",
    "duplicate": "twin",
    "move": "swap",
    "rename_key": "key",
    "paste": "clip",
    "overwrite": "raw-bytes",
    "repair": "damage-removal",
}
_NAMING_FIELDS: Final = ("name", "id", "key", "title", "label")
_SIGNATURES: Final = {
    b"\x89PNG": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"GIF8": "GIF image",
    b"RIFF": "RIFF media",
    b"%PDF": "PDF",
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
    b"\x93NUMPY": "NumPy array",
}


class WordedPrecondition(NamedTuple):
    """Version 1's precondition: the node's summary and, for most edits, a checksum."""

    summary: str
    checksum: object

    @property
    def was_present(self) -> bool:
        return bool(self.summary)

    def holds(self, node: Node, command: Command) -> bool:
        if isinstance(command, Repair):
            return True
        if isinstance(command, Overwrite) and node.content:
            now = node.content.buffer.data.read(command.offset, command.offset + min(command.content.size, 16)).hex(" ")
            node = command.subject(node)
        else:
            now = _summary(node) if node.span else ""
        if now != self.summary:
            return False
        if self.checksum is not None:
            return _checksum(node) == self.checksum
        others = neighbours(node, 50) if isinstance(node.parent, ListNode) and not node.entry else ()
        return all(_summary(other) != now or other.payload.equals(node.payload) for other in others)


def upgraded_changes(fields: dict[str, Any]) -> list[list[Any]]:
    """An `edit` entry's changes in the form of version 2, but for their preconditions."""
    is_one_batch = len(fields["steps"]) == 1 and fields["label"] != "Earlier edits"
    return [
        [_NAMES.get(action, ""), path, arguments, WordedPrecondition(str(old), checksum), is_one_batch and at > 0]
        for at, (action, path, arguments, old, _, checksum) in enumerate(fields["changes"])
    ]


def _checksum(node: Node) -> int:
    is_number = isinstance(node, ScalarNode) and node.scalar.is_packable
    facts = [] if is_number else [node.payload.size, zlib.crc32(node.payload.read(0, 64 << 10))]
    elements: list[str] = []
    above = node.parent
    while above and len(elements) < 8:
        if isinstance(above, MessageNode) and isinstance(above.field_path.last, Subscript) and not above.entry:
            declared = above.descriptor.fields_by_name if above.descriptor else ()
            named = [above.get(name) for name in _NAMING_FIELDS if name in declared]
            elements.append(" ".join(_summary(each) for each in named if each and each.is_present) or _summary(above))
        above = above.parent
    return zlib.crc32(ascii((facts, elements)).encode())


def _summary(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return _scalar(node, 120)
    if isinstance(node, MessageNode):
        return _message(node, depth=2)
    if isinstance(node, ListNode):
        return _list(node)
    return printable(node.cause) if isinstance(node, DamageNode) else ""


def _number(node: ScalarNode, width: int) -> str:
    value, payload = node.value, node.payload.read(0, 4 * width)
    text = format_value(value, node.scalar, node.enum_type)
    if width == 120 and node.is_guess and node.is_present and isinstance(value, int):
        is_varint = node.wire_type == codec.VARINT
        if value >> 63 if is_varint else guess.is_float(payload):
            likelier = SCALARS["int64" if is_varint else "float" if len(payload) == 4 else "double"]
            return f"{text} (as {likelier.name}: {format_value(likelier.decode(payload), likelier)})"
    return f"{text} ({value!s})" if node.enum_type and text != str(value) and width == 120 else text


def _scalar(node: ScalarNode, width: int) -> str:
    if node.scalar.is_packable:
        return _number(node, width)
    head, size = node.payload.read(0, 4 * width), node.payload.size
    text = head.decode("utf-8", "surrogateescape")
    kind = next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)
    if node.scalar.name == "string" or (not kind and head and text[:width].isprintable()):
        return quoted(text[:width]) + ("…" if len(text) > width or len(head) < size else "")
    amount = _counted(size, "byte", "bytes")
    for unit, scale in (("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12)):
        if size >= scale * 0.9995:
            amount = f"{size / scale:.{1 if size < scale * 9.95 else 0}f} {unit}"
    if kind or width < 120 or not head:
        return f"{amount}, {kind}" if kind else amount
    return f"{amount}: {head[:16].hex(' ')}" + (" …" if size > 16 else "")


def _message(node: MessageNode, depth: int) -> str:
    if not node.is_present:
        return ""
    if time := _time(node):
        return time
    if node.is_any and isinstance(packed := node.get("value"), MessageNode) and packed.descriptor:
        return f"{packed.descriptor.full_name} {_message(packed, depth - 1) if depth else ''}".strip()
    return _fields(node, depth)


def _fields(node: MessageNode, depth: int) -> str:
    rows = [node.rows_of(number)[-1] for number in islice(node.tags_by_number, 12)]
    rows = [row for row in rows if row.status is not FieldStatus.OVERRIDDEN]
    scalars = [row for row in rows if isinstance(row, ScalarNode)]
    parts = []
    for row in sorted(scalars, key=lambda row: row.label not in _NAMING_FIELDS)[:4]:
        text = _scalar(row, 40)
        parts.append(text if text[:1] == '"' or (row.enum_type and row.field) else f"{printable(row.label)}: {text}")
    labels = ", ".join(printable(row.label) for row in rows)
    if not parts and len(rows) == 1 and depth:
        inside = _unwrapped(rows[0])
        text = (
            _message(inside, depth - 1) if isinstance(inside, MessageNode) else _summary(inside) if depth == 2 else ""
        )
        return f"{labels}: {text}" if text else labels
    return "  ".join(parts) or labels or ("" if node.damage else "empty")


def _time(node: MessageNode) -> str | None:
    type_name = node.descriptor.full_name if node.descriptor else ""
    if type_name not in ("google.protobuf.Timestamp", "google.protobuf.Duration"):
        return None
    seconds, nanos = (
        each.value if isinstance(each, ScalarNode) else None for each in map(node.get, ("seconds", "nanos"))
    )
    if not isinstance(seconds, int) or not isinstance(nanos, int) or abs(nanos) >= 10**9:
        return None
    fraction = f".{abs(nanos):09}".removesuffix("000").removesuffix("000") if nanos else ""
    if type_name.endswith("Duration"):
        return f"{'-' if min(seconds, nanos) < 0 else ''}{abs(seconds)}{fraction}s"
    if nanos < 0 or not -62_135_596_800 <= seconds < 253_402_300_800:
        return None
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat()[:19] + fraction + "Z"


def _unwrapped(node: Node) -> Node:
    for _ in range(2):
        if isinstance(node, MessageNode) and node.size <= 1 << 20 and len(node.tags_by_number) == 1:
            inner = node.rows_of(next(iter(node.tags_by_number)))[-1]
            node = inner if isinstance(inner, MessageNode | ListNode) else node
    return node


def _list(node: ListNode) -> str:
    count, first = len(node.counted), []
    if isinstance(node, MapNode):
        head = _counted(count, "entry", "entries")
        for value in node.elements[:4]:
            key, inside = format_key(value.place.key if value.place.key is not None else "")[:40], _unwrapped(value)
            inside = inside.elements[0] if isinstance(inside, ListNode) and len(inside.counted) == 1 else inside
            first.append(f"{key}: {_scalar(inside, 40)}" if isinstance(inside, ScalarNode) else key)
    else:
        head = _counted(count, "item", "items") if node.containing_message else _counted(count, "record", "records")
        if count and node.containing_message and isinstance(node.elements[0], ScalarNode):
            first = [_scalar(element, 40) for element in node.elements[:8] if isinstance(element, ScalarNode)]
    return f"{head}: {', '.join(first)}{', …' if count > len(first) else ''}" if first else head


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
