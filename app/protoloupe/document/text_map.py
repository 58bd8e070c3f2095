"""Where each field stands in a message's text: from a path to its place and its comment, and from a place to a path.

A level of the text is outlined when it is first asked about, so the work follows what is looked at.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.notation import well_known
from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.field_names import NamedField, NamedLayout, root_layout
from protoloupe.notation.patch.source_map import find_slots
from protoloupe.notation.patch.spans import TextBlock, TextEntry, TextOutline
from protoloupe.notation.text.headers import is_header
from protoloupe.notation.text.scalars import PARSERS
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.tree.field_path import FieldPath, Index, Key, Name, Number, Step

_COMMENT_BESIDE: Final = re.compile(r"[ \t]*[,;]?[ \t]*(#[^\n]*)")
_MAX_COMMENT_LINES: Final = 12

Steps = tuple[Step, ...]


class _Member(NamedTuple):
    """A field or an element in the text."""

    steps: Steps  # from its message
    entry: TextEntry
    layout: NamedLayout | None  # where it is a message
    inside: int  # the offset after its opening bracket


class _Level(NamedTuple):
    """The members of one message."""

    members: list[_Member]  # in the text's order
    by_steps: dict[Steps, _Member]  # a list as a whole leads to its first element


class TextMap:
    """The places of fields in a text that reads without error and has plain newlines. Paths start at its message."""

    def __init__(self, text: str, notation: NotationName, context: TypeContext) -> None:
        self.text = text
        self._outline, self._context = TextOutline(text, notation), context
        inside = self._outline.root(root_layout(context)).value_start + 1
        self._top = _Member((), TextEntry("", 0, 0, 0, len(text)), root_layout(context), inside)
        self._levels: dict[int, _Level] = {}

    def entry_of(self, path: FieldPath, *, is_exact: bool = False) -> TextEntry | None:
        """Unless `is_exact`, what the text lacks gives the nearest field around it."""
        member, steps = self._top, path.steps
        while steps:
            known = self._level(member).by_steps
            length = next((length for length in (3, 2, 1) if steps[:length] in known), 0)
            if not length:
                break
            member, steps = known[steps[:length]], steps[length:]
        return None if member is self._top or (steps and is_exact) else member.entry

    def path_at(self, offset: int) -> FieldPath:
        """Of the innermost field that holds the offset, or that stands on its line."""
        member, path = self._top, FieldPath(())
        line_start, line_end = self.text.rfind("\n", 0, offset) + 1, self.text.find("\n", offset)
        line_end = len(self.text) if line_end < 0 else line_end
        while members := self._level(member).members:
            at = bisect_right(members, offset, key=lambda each: each.entry.start)
            if at and members[at - 1].entry.end >= line_start:
                member = members[at - 1]
            elif at < len(members) and member.inside <= line_start <= members[at].entry.start <= line_end:
                member = members[at]
            else:
                break
            path /= FieldPath(member.steps)
            if offset > member.entry.end:
                break
        return path

    def comments_of(self, path: FieldPath) -> list[str]:
        """The comment lines right above a field and the one beside it, without their marks."""
        text, entry = self.text, self.entry_of(path, is_exact=True)
        if not entry or self._outline.is_json:
            return []
        lines: list[str] = []
        end = text.rfind("\n", 0, entry.start) if self._outline.starts_line(entry.start) else -1
        while end > 0 and len(lines) < _MAX_COMMENT_LINES:
            start = text.rfind("\n", 0, end)
            line = text[start + 1 : end].strip()
            if not line.startswith("#") or is_header(line):
                break
            lines, end = [line, *lines], start
        after_bracket = _COMMENT_BESIDE.match(text, entry.value_start + 1) if text[entry.value_start] in "{<" else None
        if beside := after_bracket or _COMMENT_BESIDE.match(text, entry.end):
            lines.append(beside[1])
        return [words for line in lines if (words := line.lstrip("#").strip())]

    def _level(self, message: _Member) -> _Level:
        layout = message.layout
        if not layout or (self._outline.is_json and layout.name in well_known.SPECIAL and layout.name != ANY_TYPE):
            return _Level([], {})
        if message.inside not in self._levels:
            members = sorted(self._members(layout, message.inside), key=lambda each: each.entry.start)
            by_steps = {each.steps[:-1]: each for each in reversed(members) if len(each.steps) > 1}
            self._levels[message.inside] = _Level(members, by_steps | {each.steps: each for each in members})
        return self._levels[message.inside]

    def _members(self, layout: NamedLayout, inside: int) -> Iterator[_Member]:
        block = self._outline.block(inside)
        if layout.name == ANY_TYPE:
            yield from self._packed_members(layout, block)
        if layout.name != ANY_TYPE or not self._outline.is_json:
            yield from self._fields(layout, block)

    def _packed_members(self, layout: NamedLayout, block: TextBlock) -> Iterator[_Member]:
        """What an expanded Any holds, which the tree has under `value`."""
        value = (Name(layout.fields[2].name),)
        for entry in block.entries:
            if not self._outline.is_json and "/" in entry.name:
                yield self._member(value, entry, layout.inside_any(entry.name[1:-1], self._context))
            elif entry.name == "@type":
                yield self._member((Name(layout.fields[1].name),), entry, None)
                if inner := layout.inside_any(self._outline.value(entry)[1:-1], self._context):
                    yield from (each._replace(steps=value + each.steps) for each in self._fields(inner, block))

    def _fields(self, layout: NamedLayout, block: TextBlock) -> Iterator[_Member]:
        names = layout.by_json_name if self._outline.is_json else layout.by_text_name
        positions: defaultdict[NamedField | int, list[int]] = defaultdict(list)
        for position, entry in enumerate(block.entries):
            if entry.name in names or (entry.name.isascii() and entry.name.isdecimal()):
                positions[names.get(entry.name) or int(entry.name)].append(position)
        for key, own in positions.items():
            field = layout.numbered(key) if isinstance(key, int) else key
            step = Number(key) if isinstance(key, int) else Name(field.name)
            slots = find_slots(self._outline, field, block, own)[0]
            is_list = len(slots) > 1 if isinstance(key, int) else field.is_repeated
            for index, slot in enumerate(slots):
                if not index % 1024:
                    progress.report("Finding the field in the text")
                if field.is_map:
                    yield self._map_value(step, field.layout, slot.entry)
                else:
                    yield self._member((step, Index.of(index)) if is_list else (step,), slot.entry, field.layout)

    def _map_value(self, step: Step, pair: NamedLayout, entry: TextEntry) -> _Member:
        key, value = pair.fields[1], pair.fields[2]
        if self._outline.is_json:
            is_number = key.kind not in ("string", "bool")
            subscript = Key.of(entry.name) if key.kind == "string" else (Index if is_number else Key)(entry.name)
            return self._member((step, subscript), entry, value.layout)
        assert key.scalar
        parts = {each.name: each for each in self._outline.block(entry.value_start + 1).entries}
        typed = parts.get(key.name)
        found = key.scalar.decode(PARSERS[key.kind](self._outline.value(typed), key)) if typed else key.scalar.default
        steps = step, Key.of(found)
        if value.name not in parts:
            return _Member(steps, entry, None, 0)
        return self._member(steps, parts[value.name], value.layout)._replace(entry=entry)

    def _member(self, steps: Steps, entry: TextEntry, layout: NamedLayout | None) -> _Member:
        return _Member(steps, entry, layout if self.text[entry.value_start] in "{<" else None, entry.value_start + 1)
