"""Values as lines of text or of ProtoJSON, for `get`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from protoloupe import notation
from protoloupe.analysis.wildcards.changing import sample_target
from protoloupe.bulk import walking, wildcards
from protoloupe.bulk.wildcards import ChosenElements, FoundValue, Payloads
from protoloupe.editing.set_from_text import context_of, payload_chunks, require_read, value_text
from protoloupe.errors import FormatError
from protoloupe.notation.field_names import PLAIN, NamedField, named_layout
from protoloupe.notation.json import scalars
from protoloupe.notation.scalars import Unwritable
from protoloupe.schema.fields import FieldInfo
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import WILDCARD
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.tree.scalar_text import format_value
from protoloupe.wire.scalars import SCALARS, format_float

if TYPE_CHECKING:
    from protoloupe.containers.protocols import Context


def lines(choice: ChosenElements, losses: list[str], *, as_json: bool) -> Iterator[bytes]:
    """A line for each value, many at a time. In text, a list has one for each element."""
    sample = sample_target(choice)
    if not as_json and isinstance(sample, ListNode) and not isinstance(sample, MapNode) and sample.field:
        choice, sample = choice._replace(rest=choice.rest / WILDCARD), sample.new_element()
    for each in wildcards.read(choice):
        if isinstance(each, FoundValue):
            texts = [json_text(each.node, losses)] if as_json else list(_text_lines(each.node, losses))
        elif each.field and each.field.kind == "string" and not as_json:
            yield walking.joined(each.data, each.starts, each.ends, b"\n")
            continue
        elif each.field and each.field.scalar:
            texts = (_json_scalars if as_json else _text_scalars)(each, each.field, losses)
        else:
            assert isinstance(sample, MessageNode)
            context = context_of(sample)
            texts = [_one_line(Rope(payload), context, as_json, losses) for payload in each.each()]
        if texts:
            yield ("\n".join(texts) + "\n").encode("utf-8", "surrogateescape")


def payloads(choice: ChosenElements) -> Iterator[bytes]:
    """The bytes of the values, one after another."""
    for each in wildcards.read(choice):
        if isinstance(each, FoundValue):
            yield from payload_chunks(each.node)
        else:
            yield walking.joined(each.data, each.starts, each.ends)


def json_text(node: Node, losses: list[str]) -> str:
    """On one line."""
    require_read(node)
    if isinstance(node, DamageNode):
        raise FormatError(f"{node.path} is damaged: {node.cause}")
    if isinstance(node, MapNode):
        key = PLAIN[node.key_type.name]
        members = (
            f"{scalars.spell_key(key, node.key_type.encode(each.place.key))}: {json_text(each, losses)}"
            for each in node.elements
        )
        return "{" + ", ".join(members) + "}"
    if isinstance(node, ListNode):
        return "[" + ", ".join(json_text(each, losses) for each in node.elements) + "]"
    is_as_declared = node.field and node.field.scalar and not node.place.is_reread and not node.layers
    if node.field and is_as_declared and (node.field.kind == "bytes" or node.scalar is node.field.scalar):
        return _spell(_named(node.field), node.payload.read(), losses)
    if isinstance(node, MessageNode):
        return _one_line(node.payload, context_of(node), True, losses)
    assert node.scalar
    return _spell(PLAIN[node.scalar.name], node.payload.read(), losses)


def _text_lines(node: Node, losses: list[str]) -> Iterator[str]:
    if isinstance(node, ListNode) and not isinstance(node, MapNode):
        yield from (line for each in node.elements for line in _text_lines(each, losses))
    elif isinstance(node, MessageNode) and not (node.field and node.field.kind == "bytes" and not node.place.is_reread):
        yield _one_line(node.payload, context_of(node), False, losses)
    elif not isinstance(node, MapNode) or node.counted:
        yield "".join(value_text(node, losses))


def _one_line(payload: Rope, context: Context, as_json: bool, losses: list[str]) -> str:
    pieces = notation.write_message(
        payload, context, "json" if as_json else "text", losses=losses, one_line=True, by_number=not as_json
    )
    return "".join(pieces)


def _text_scalars(found: Payloads, field: FieldInfo, losses: list[str]) -> list[str]:
    scalar = field.scalar
    assert scalar
    if field.kind == "bytes":
        return list(map(bytes.hex, found.each()))
    numbers = found.numbers()
    if field.kind == "float":
        return _float_texts(numbers)
    if field.kind in ("enum", "bool"):
        return _by_distinct(numbers.tolist(), lambda value: format_value(value, scalar, field.enum_type))
    return list(map(repr, numbers.tolist()))


def _json_scalars(found: Payloads, field: FieldInfo, losses: list[str]) -> list[str]:
    named = _named(field)
    if field.scalar and field.scalar.limits and not field.enum_type:
        return list(map(('"{}"' if field.kind.endswith("64") else "{}").format, found.numbers().tolist()))
    return _by_distinct(found.each(), lambda payload: _spell(named, payload, losses))


def _float_texts(numbers: np.ndarray) -> list[str]:
    """NumPy finds the same shortest digits as `format_float`, but for a power of two, where the gaps are uneven."""
    bits, places = np.unique(numbers.view(np.uint32), return_inverse=True)
    distinct = bits.view(np.float32)
    texts = list(map(repr, map(float, distinct.astype(str).tolist())))
    for at in np.flatnonzero(bits % 2**23 == 0).tolist():
        texts[at] = format_float(float(distinct[at]), SCALARS["float"])
    return list(map(texts.__getitem__, places.tolist()))


def _by_distinct(values: list, spell: Callable[..., str]) -> list[str]:  # type: ignore[type-arg]
    return list(map({value: spell(value) for value in set(values)}.__getitem__, values))


def _named(field: FieldInfo) -> NamedField:
    return named_layout(field.descriptor.containing_type, {}).fields[field.number]


def _spell(field: NamedField, payload: bytes, losses: list[str]) -> str:
    try:
        return scalars.spell(field, payload, "")
    except Unwritable as error:
        if (loss := f"{field.name}: {error}") not in losses:
            losses.append(loss)
        return error.nearest or "null"
