"""Which entries of a text gave the elements of a field's wire bytes. This mirrors the readers."""

from collections.abc import Sequence
from typing import NamedTuple

from protoloupe.notation.field_names import NamedField, UnknownName
from protoloupe.notation.json import scalars as json_values
from protoloupe.notation.json.reader import TYPE_NAMES
from protoloupe.notation.json.scalars import takes_null
from protoloupe.notation.patch.spans import TextBlock, TextEntry, TextOutline
from protoloupe.notation.text import scalars as text_values
from protoloupe.notation.text.reader import is_redacted


class EntrySlot(NamedTuple):
    """A position among the entries of a block."""

    block: TextBlock
    position: int

    @property
    def entry(self) -> TextEntry:
        return self.block.entries[self.position]


def find_slots(
    outline: TextOutline, field: NamedField, block: TextBlock, positions: Sequence[int]
) -> tuple[list[EntrySlot], dict[int, TextBlock]]:
    """A slot for each element, and by position the members that hold a list or a JSON map."""
    slots: list[EntrySlot] = []
    lists: dict[int, TextBlock] = {}
    for position in positions:
        entry = block.entries[position]
        if not outline.is_json and is_redacted(outline.text, entry.value_start, field):
            continue
        token = outline.value(entry)
        is_list = token == "[" and field.is_repeated and (outline.is_json or field.kind != "numbered")
        is_unset = outline.is_json and token == "null" and (field.is_repeated or not takes_null(field))
        if is_list or (token == "{" and outline.is_json and field.is_map):
            inner = lists[position] = outline.block(entry.value_start + 1, is_list=is_list)
            slots += [EntrySlot(inner, at) for at, item in enumerate(inner.entries) if _is_known(outline, field, item)]
        elif not is_unset and _is_known(outline, field, entry):
            slots.append(EntrySlot(block, position))
    return slots, lists


def _is_known(outline: TextOutline, field: NamedField, entry: TextEntry) -> bool:
    field = field.layout.fields[2] if outline.is_json and field.is_map else field
    try:
        if field.enum:
            (json_values if outline.is_json else text_values).PARSERS["enum"](outline.value(entry), field)
    except UnknownName:
        return False
    return True


def numbered_message(outline: TextOutline, entry: TextEntry) -> TextEntry | None:
    """The entry whose brackets hold the fields, if a value with no schema is written as a message or a group."""
    if outline.text[entry.value_start] not in "{<":
        return None
    first = outline.grammar.member.match(outline.text, entry.value_start + 1) if outline.is_json else None
    if not first or not first[2] or (name := json_values.unquoted(first[2])) not in TYPE_NAMES:
        return entry
    return outline.block(entry.value_start + 1).entries[0] if name == "group" else None
