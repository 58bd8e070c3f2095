"""A scalar in a summary, with its meaning where it has one."""

from __future__ import annotations

from typing import Final

from protoloupe.schema.fields import has_own_names
from protoloupe.tree.meanings import likely_meaning
from protoloupe.tree.meanings.kinds import EnumKind
from protoloupe.tree.nodes import ScalarNode
from protoloupe.tree.scalar_text import format_value, printable, quoted
from protoloupe.tree.summaries.parts import Line, Part, Role
from protoloupe.tree.summary import summarise

_MAX_TEXT: Final = 400  # in characters: more than the widest column shows
_TAIL: Final = 80  # in bytes


def scalar_row(node: ScalarNode) -> Line:
    """For the value's own row: both the value and its meaning."""
    plain = plain_value(node)
    if meaning := likely_meaning(node):
        hint = printable(meaning.hint)
        if not meaning.leads:
            return plain, Part(f" ({hint})")
        return Part(hint, _role_of(meaning.kind)), *([Part(f" ({plain.text})")] if node.scalar.is_packable else [])
    is_named = node.enum_type and plain.text != str(node.value) and not has_own_names(node.enum_type)
    return (plain, Part(f" ({node.value!s})")) if is_named else (plain,)


def brief_value(node: ScalarNode) -> Part:
    """For a value among others: its meaning where that says more, or else itself."""
    meaning = likely_meaning(node)
    if meaning and (meaning.leads or (node.scalar.is_packable and not node.is_guess)):
        return Part(printable(meaning.hint), _role_of(meaning.kind))
    part = plain_value(node)
    return Part(part.text.partition(": ")[0]) if part.role is Role.PLAIN else part  # the size, without a hex dump


def plain_value(node: ScalarNode) -> Part:
    if node.scalar.is_packable:
        is_word = node.enum_type or node.scalar.name == "bool"
        return Part(format_value(node.value, node.scalar, node.enum_type), Role.KIND if is_word else Role.NUMBER)
    text = text_value(node)
    return Part(summarise(node)) if text is None else Part(quoted(text), Role.STRING)


def text_value(node: ScalarNode) -> str | None:
    """A string, or bytes that are printable text. A long one loses its middle. It is not escaped yet."""
    if node.scalar.is_packable:
        return None
    payload = node.payload
    head = payload.read(0, 4 * _MAX_TEXT)
    text = head.decode("utf-8", "surrogateescape")
    if node.scalar.name == "bytes" and not (text and text[:_MAX_TEXT].isprintable()):
        return None
    if len(text) <= _MAX_TEXT and len(head) == payload.size:
        return text
    return f"{text[: _MAX_TEXT - _TAIL]}…{payload.read(payload.size - _TAIL, payload.size).decode('utf-8', 'ignore')}"


def _role_of(kind: object) -> Role:
    return Role.KIND if isinstance(kind, EnumKind) else Role.NUMBER
