"""What one row of the form shows, read from a snapshot on any thread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple

from protoloupe.notation.well_known import WRAPPERS
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.meanings import ChosenKinds, Meaning, shown_meaning
from protoloupe.tree.meanings.kinds import JSON
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.scalar_text import format_value, printable
from protoloupe.tree.summaries.line import summary_line
from protoloupe.tree.summaries.parts import text_of
from protoloupe.ui.features.inspector.details import (
    Editable,
    comment_of,
    count_of,
    editable_of,
    key_of,
    meaning_editable,
    signature_of,
)
from protoloupe.ui.features.inspector.form.outline import FormRow, RowRole, chosen_member, oneof_members, packed_message
from protoloupe.ui.features.inspector.notes import Note, notes_for
from protoloupe.wire import guess

_MAX_LINE_TEXT: Final = 1000
_MAX_LINE_BYTES: Final = 32


class RowContent(NamedTuple):
    """The parts of one row. It has an editor, a link or a choice."""

    node: Node
    is_set: bool
    tip: str = ""
    editable: Editable | None = None
    edited: Node | None = None  # what the editor changes: the node, or a wrapper's value
    link: str = ""
    choices: Sequence[str] = ()  # a oneof's members
    chosen: str = ""  # one of them, or an Any's type
    key: str | None = None
    notes: Sequence[Note] = ()


def content_of(row: FormRow, kinds: ChosenKinds) -> RowContent:
    node = row.find()
    if row.role is RowRole.ONEOF:
        assert isinstance(node, MessageNode) and row.field
        member, names = chosen_member(node, row.field), [each.name for each in oneof_members(node, row.field)]
        tip = f"{row.label}: at most one of these is set"
        return RowContent(node, member is not None, tip, choices=names, chosen=member.name if member else "")
    required = ", required" if row.field and row.field.is_required else ""
    tip = f"{row.label}: {signature_of(node)}{required}\n\n{comment_of(node)}".strip()
    content = RowContent(node, node.is_present, tip, key=key_of(node), notes=notes_for(node))
    if row.role is RowRole.ANY_TYPE and isinstance(node, MessageNode):
        return content._replace(chosen=printable(type_url_of(node).rpartition("/")[2]))
    edited = node
    if isinstance(node, MessageNode) and node.descriptor and node.descriptor.full_name in WRAPPERS:
        edited = node.get("value") or node
    if editable := _line_editable(edited, shown_meaning(edited, kinds)):
        return content._replace(editable=editable, edited=edited)
    return content._replace(link=_link_text(node))


def type_url_of(any_node: MessageNode) -> str:
    url = any_node.child(field) if (field := any_node.declared(1)) else None
    return url.payload.read(0, _MAX_LINE_TEXT).decode(errors="replace") if url else ""


def _link_text(node: Node) -> str:
    if isinstance(node, ListNode):
        return count_of(node) if node.is_present else ""
    if isinstance(node, MessageNode) and node.is_any and (packed := packed_message(node)):
        return text_of(summary_line(packed)) or "empty"
    return (text_of(summary_line(node)) or node.type_name) if node.is_present or node.entry else ""


def _line_editable(node: Node, meaning: Meaning | None) -> Editable | None:
    """A value that fits one line. An absent one is empty, and emptying one that is not text removes it."""
    if isinstance(node, DamageNode | MapNode):
        return None
    if meaning and meaning.kind is not JSON:
        editable = meaning_editable(meaning)._replace(hint=_caption(node, meaning), placeholder=meaning.kind.title)
    elif isinstance(node, ScalarNode) and not node.scalar.is_packable:
        return _text_editable(node)
    elif found := editable_of(node):
        editable = found._replace(hint="", placeholder=_placeholder(node, found))
    else:
        return None
    if not node.is_present and editable.kind != "bool":
        editable = editable._replace(content=b"")
    return editable._replace(is_removed_when_empty=bool(node.field) and not node.place.is_single)


def _text_editable(node: ScalarNode) -> Editable | None:
    payload = node.payload
    if payload.size > _MAX_LINE_TEXT:
        return None
    data, is_string = payload.read(), node.scalar.name == "string"
    if not node.is_present:
        default = printable(data.decode(errors="replace")) if is_string else data.hex(" ")
        kind = "string" if is_string else 'hex or "text"'
        return Editable("line_string" if is_string else "line_bytes", b"", placeholder=default or kind)
    if is_string:
        return None if b"\n" in data else Editable("line_string", data, placeholder="empty")
    is_line = len(data) <= _MAX_LINE_BYTES or (guess.is_text(data, len(data)) and data.decode().isprintable())
    return Editable("line_bytes", data, placeholder="empty") if is_line else None


def _placeholder(node: Node, editable: Editable) -> str:
    if isinstance(node, ListNode):
        return f"{node.element_type_name}, {node.element_type_name}, …"
    return editable.placeholder or editable.content.decode()


def _caption(node: Node, meaning: Meaning) -> str:
    """Under a meaning: its kind, marked if it is a guess, and the number that is stored."""
    if not node.is_present or meaning.enum_type:
        return ""
    title = meaning.title + ("" if meaning.is_stated else "?")
    stored = format_value(meaning.scalar.decode(node.payload.read()), meaning.scalar)
    return f"{title} {stored}" if meaning.scalar.is_packable and stored != meaning.text else title
