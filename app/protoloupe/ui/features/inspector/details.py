"""The details that the field editor shows about a node, computed from a snapshot on any thread in bounded time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from protoloupe.display import counted, format_size
from protoloupe.document.saved_state import Baseline
from protoloupe.index.regions import Occurrence
from protoloupe.schema.fields import has_own_names
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, RepeatedNode, StreamNode
from protoloupe.tree.meanings import ChosenKinds, Meaning, possible_meanings, shown_meaning
from protoloupe.tree.meanings.kinds import JSON
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import format_value, printable, printable_lines
from protoloupe.tree.summary import DURATION, TIMESTAMP, iso_form, summarise
from protoloupe.ui.features.hex import parts_of
from protoloupe.ui.features.inspector.form.outline import FormRow, form_rows, packed_message
from protoloupe.ui.features.inspector.interpretations import Interpretation, interpretations_for
from protoloupe.ui.features.inspector.notes import Note, notes_for
from protoloupe.wire import codec

MAX_EDITED_TEXT: Final = 64 << 10
MAX_EDITED_BYTES: Final = 8 << 10
PREVIEW_SIZE: Final = 1 << 10
_MAX_EDITED_NUMBERS: Final = 64
_MAX_COMPARED: Final = 1 << 20
_MAX_COMMENT: Final = 700  # the definition, one click away, has the rest
_WIRE_BYTES_SHOWN: Final = 10

EditorKind = Literal[
    "line", "enum", "bool", "string", "bytes", "time", "key", "name", "line_string", "line_bytes", "meaning", "json"
]


class Editable(NamedTuple):
    """A value prepared for editing: the kind of editor that it needs, and that editor's content."""

    kind: EditorKind
    content: bytes  # a string's or a bytes field's own; for the others, the value as it is typed
    is_whole: bool = True
    hint: str = ""
    placeholder: str = ""
    meaning: Meaning | None = None  # where the content is in that form
    is_removed_when_empty: bool = False


class WirePart(NamedTuple):
    """One row of the wire breakdown: a field's tag, length or payload."""

    role: str  # the name of its colour
    title: str
    digits: str
    meaning: str


class NodeDetails(NamedTuple):
    """Everything that the field editor displays for one node."""

    node: Node
    title: str
    signature: str = ""
    editable: Editable | None = None
    key: str | None = None  # of a map's entry
    state: str = ""
    comment: str = ""
    wire: Sequence[WirePart] = ()
    interpretations: Sequence[Interpretation] = ()
    was: str = ""  # empty unless the node was edited since the last save
    original: Node | None = None
    meanings: Sequence[Meaning] = ()
    meaning: Meaning | None = None  # the one of them that shows
    notes: Sequence[Note] = ()
    form: Sequence[FormRow] = ()


def details_of(node: Node, baseline: Baseline, kinds: ChosenKinds | None = None) -> NodeDetails:
    is_edited, original = _history(node, baseline)
    was = ""
    if is_edited:
        was = f"Was {summarise(original) or 'empty'}" if original else "Added since the last save"
    return NodeDetails(
        node,
        _title(node),
        signature_of(node),
        editable_of(node),
        key_of(node),
        _state(node),
        comment_of(node),
        _wire(node),
        interpretations_for(node),
        was,
        original,
        possible_meanings(node),
        shown_meaning(node, kinds or {}),
        notes_for(node),
        form_rows(node),
    )


def key_of(node: Node) -> str | None:
    """Of a map's entry."""
    key = node.place.key if node.entry and node.entry.is_present else None
    return format_value(key, node.parent.key_type) if key is not None and isinstance(node.parent, MapNode) else None


def count_of(node: ListNode) -> str:
    noun = "entry" if isinstance(node, MapNode) else "record" if isinstance(node, StreamNode) else "item"
    return counted(len(node.counted), noun)


def text_editable(kind: EditorKind, text: str) -> Editable:
    return Editable(kind, text.encode("utf-8", "surrogateescape"))


def meaning_editable(meaning: Meaning) -> Editable:
    kind: EditorKind = "enum" if meaning.enum_type else "json" if meaning.kind is JSON else "meaning"
    return text_editable(kind, meaning.text)._replace(meaning=meaning)


def _history(node: Node, baseline: Baseline) -> tuple[bool, Node | None]:
    is_untouched = node.snapshot.buffer.data is baseline.snapshot.buffer.data
    if is_untouched or node.parent is None or isinstance(node, DamageNode | FieldList):
        return False, None
    if node.is_present and not baseline.is_edited(node):
        return False, None
    original = baseline.original(node) or _saved_by_name(node, baseline)
    if not original:
        return node.is_present, None
    is_comparable = node.is_present and node.payload.size <= _MAX_COMPARED
    return not (is_comparable and original.payload.equals(node.payload)), original


def _saved_by_name(node: Node, baseline: Baseline) -> Node | None:
    """The saved field of the same name: a singular field that was removed and set again is still the same."""
    if node.place.is_single or not node.field or not node.containing_message:
        return None
    saved = baseline.original(node.containing_message) if node.containing_message.parent else baseline.snapshot.root
    found = saved.get(node.field.name) if isinstance(saved, MessageNode) else None
    return found if found and found.is_present else None


def _title(node: Node) -> str:
    if node.parent is None:
        return node.type_name if node.type_name[:7] != "message" else "Document"
    label = f"Field {node.label}" if node.label.isdecimal() else node.label
    return printable(node.parent.label + label if label[:1] == "[" else label)[:200]


def signature_of(node: Node) -> str:
    if node.parent is None or isinstance(node, DamageNode):
        return format_size(node.size) if node.parent else ""
    number = node.parent.number if node.entry else node.number
    type_name = f"{node.type_name}?" if node.is_guess else node.type_name
    has_number = number and node.label != str(number) and not has_own_names(node.snapshot.decoding.message_type)
    return f"{type_name}, field {number}" if has_number else type_name


def editable_of(node: Node) -> Editable | None:
    if isinstance(node, ScalarNode):
        if not node.scalar.is_packable:
            payload, is_text = node.payload, node.scalar.name == "string"
            is_whole = payload.size <= (MAX_EDITED_TEXT if is_text else MAX_EDITED_BYTES)
            content = payload.read(0, None if is_whole else PREVIEW_SIZE)
            hint = "" if is_whole else f"The start of {format_size(payload.size)}. Edit the whole in a file."
            return Editable("string" if is_text else "bytes", content, is_whole, hint)
        text = format_value(node.value, node.scalar, node.enum_type).encode()
        return Editable("enum" if node.enum_type else "bool" if node.scalar.name == "bool" else "line", text)
    if isinstance(node, MessageNode) and node.descriptor and node.descriptor.full_name in (TIMESTAMP, DURATION):
        example = "2030-01-31T12:00:00Z" if node.descriptor.full_name == TIMESTAMP else "1.5s"
        return Editable(
            "time",
            ((node.is_present and iso_form(node)) or "").encode(),
            hint=f"Such as {example}",
            placeholder="date and time" if node.descriptor.full_name == TIMESTAMP else "seconds",
        )
    if isinstance(node, ListNode) and (numbers := _numbers(node)) is not None:
        return Editable("line", numbers.encode(), hint="Values, with commas between them")
    return None


def _numbers(node: ListNode) -> str | None:
    scalar = node.scalar or (node.field.scalar if isinstance(node, RepeatedNode) else None)
    if not scalar or not scalar.is_packable or len(node.items) > _MAX_EDITED_NUMBERS or node.damage:
        return None
    elements = [each for each in node.elements if isinstance(each, ScalarNode)]
    if len(elements) < len(node.items):
        return None
    return ", ".join(format_value(each.value, each.scalar, each.enum_type) for each in elements)


def _state(node: Node) -> str:
    if isinstance(node, DamageNode):
        kept = f"These {counted(node.size, 'byte')} are kept" if node.size != 1 else "This byte is kept"
        return f"{kept} on saving, unless removed." if node.size else "The lengths around it stay so, unless mended."
    words = [_presence(node) if node.parent else ""]  # the overview says it for the root
    if node.status is FieldStatus.OVERRIDDEN:
        words.append("Overridden by a later field, so programs do not see this value.")
    if node.field and node.field.oneof_siblings and (oneof := node.field.descriptor.containing_oneof):
        words.append(f"One of {oneof.name}: setting it removes the others.")
    if node.field and node.field.is_required:
        words.append("Required.")
    return " ".join(filter(None, words))


def _presence(node: Node) -> str:
    if isinstance(node, ListNode):
        return f"{count_of(node)} in {format_size(node.size)}." if node.is_present else "Absent."
    if not node.is_present:
        return "Absent, so it reads as its default. Typing adds it." if isinstance(node, ScalarNode) else "Absent."
    if isinstance(node, MessageNode):
        if node.is_any and packed_message(node):  # the form shows that message's fields, not these two
            return ""
        present = node.tags_by_number.keys()
        fields = counted(len(present), "field")
        if node.layout and present <= node.layout.by_number.keys():
            fields = f"{len(present):,} of {counted(len(node.layout.declared), 'field')} set,"
        merged = f" Merged from {len(node.parts):,} parts." if len(node.parts) > 1 else ""
        return f"{fields} in {format_size(node.size)}.{merged}"
    if not isinstance(node, ScalarNode) or not node.field or node.field.is_repeated:
        return ""
    default = node.scalar.encode(node.default)
    held = node.scalar.encode(node.value) if node.scalar.is_packable else node.payload.read(0, len(default) + 1)
    return "Set to its default." if held == default else "Set."


def comment_of(node: Node) -> str:
    registry = node.snapshot.decoding.registry
    field = node.parent.field if node.entry and node.parent else node.field
    comments = [registry.comment(field.descriptor)] if field else []
    if isinstance(node, ScalarNode) and node.enum_type:
        value = node.enum_type.values_by_number.get(int(node.value))
        if value and (comment := registry.comment(value)):
            comments.append(f"{value.name}: {comment}")
    elif not any(comments) and node.descriptor:
        comments = [registry.comment(node.descriptor).strip().partition("\n\n")[0]]
    texts = (_reflowed(comment[: 2 * _MAX_COMMENT]) for comment in comments if comment)
    shortened = (f"{text[:_MAX_COMMENT]}…" if len(text) > _MAX_COMMENT else text for text in texts)
    return printable_lines("\n\n".join(shortened))


def _reflowed(comment: str) -> str:
    """Lines that were broken only to fit the .proto file are joined, since this pane is narrower."""
    text, previous = "", ""
    for line in comment.splitlines():
        text += (" " if len(previous) > 55 and line[:1].isalnum() else "\n") + line
        previous = line
    return text.strip()


def _wire(node: Node) -> list[WirePart]:
    if not (whole := node.row_occurrence) or has_own_names(node.snapshot.decoding.message_type):
        return []
    found = []
    for role, start, end in parts_of(whole):
        shown = whole.outer.buffer.data.read(start, min(end, start + _WIRE_BYTES_SHOWN))
        digits = shown.hex(" ").upper() + (" …" if end - start > len(shown) else "")
        found.append(WirePart(role, *_explained(whole, role, start, digits)))
    return found


def _explained(whole: Occurrence, role: str, start: int, digits: str) -> tuple[str, str, str]:
    size = whole.payload_end - whole.payload_start
    if role == "payload":
        return "Payload", digits, ""
    if start >= whole.payload_end:
        return "Trailer" if whole.framing else "End tag", digits, ""
    if role == "tag":
        return "Tag", digits, f"field {whole.number}, {codec.WIRE_TYPE_NAMES[whole.wire_type]}"
    lack = f", and {whole.missing:,} missing" if whole.missing else ""
    return "Header" if whole.framing else "Length", digits, counted(size, "byte") + lack
