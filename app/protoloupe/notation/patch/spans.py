"""Where the members of one message, or the items of one list, stand in a text that has been read without error."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.notation.context import NotationName
from protoloupe.notation.field_names import NamedLayout
from protoloupe.notation.grammar import CLOSERS, DEBUG_MARK, bracketed_name, grammar_of, line_end_of, skip
from protoloupe.notation.json.reader import wrapped_start
from protoloupe.notation.json.scalars import unquoted
from protoloupe.notation.reader_kernel import Kernel

_BLANKS: Final = re.compile(r"[ \t]*")
_WORTH_REMEMBERING: Final = 2048
_LONGEST_LINE: Final = 1024  # that is searched for its indentation


class TextEntry(NamedTuple):
    """The offsets in a text of one member, or of one list item, which has no name."""

    name: str
    start: int
    name_end: int
    value_start: int
    end: int


class Moved(NamedTuple):
    """An entry's old text in a new place. With a `label`, only the value is taken and put after that."""

    block: TextBlock
    index: int  # type: ignore[assignment]
    label: str | None = None


@dataclass(eq=False)
class TextBlock:
    """The text between two brackets, and what is to change in it."""

    start: int
    end: int
    entries: list[TextEntry]
    needs_commas: bool
    removed: set[int] = field(default_factory=set)
    added: dict[int, list[str | Moved]] = field(default_factory=dict)  # by the entry that they follow, or -1

    def add(self, after: int, addition: str | Moved) -> None:
        self.added.setdefault(after, []).append(addition)


class TextOutline:
    """A text, with ways to find its blocks, entries and lines."""

    def __init__(self, text: str, notation: NotationName) -> None:
        self.text = text
        self.is_json = notation == "json"
        self.grammar = grammar_of(notation)
        self.line_end = line_end_of(text)
        self._kernel = Kernel(text)
        self._ends: dict[int, int] = {}  # of long bracketed values, by their starts

    def root(self, layout: NamedLayout) -> TextEntry:
        """The outermost message. In text format it has no bracket, and starts one before its first character."""
        text, end = self.text, len(self.text.rstrip())
        if not self.is_json:
            start = skip(DEBUG_MARK, text, 0) - 1
        elif wrapped := wrapped_start(text, layout):
            start, end = wrapped, self.end_of(wrapped)
        else:
            start = skip(self.grammar.gap, text, 0)
        return TextEntry("", start, start, start, end)

    def block(self, start: int, *, is_list: bool = False) -> TextBlock:
        """`start` is just after the opening bracket."""
        text, at, entries = self.text, start, []
        pattern, group = (self.grammar.item, 2) if is_list else (self.grammar.member, 4)
        while (match := pattern.match(text, at)) and match.lastindex == group:
            value_start, at = match.span(group)
            if text[value_start] in CLOSERS:
                at = self.end_of(value_start)
            if is_list:
                entries.append(TextEntry("", value_start, value_start, value_start, at))
            else:
                name = unquoted(match[2]) if self.is_json else match[2]
                name = bracketed_name(name) if name[:1] == "[" and not self.is_json else name
                entries.append(TextEntry(name, *match.span(2), value_start, at))
            if not len(entries) % 1024:
                progress.report("Finding the edited text", at, len(text))
        assert match
        return TextBlock(start, match.start(group + 1), entries, is_list or self.is_json)

    def end_of(self, start: int) -> int:
        """The offset after the bracket that closes the one at `start`."""
        return self._ends.get(start) or self._kernel.bracket_end(start, self._ends, _WORTH_REMEMBERING)

    def value(self, entry: TextEntry) -> str:
        """The entry's token: a scalar, or the opening bracket."""
        first = self.text[entry.value_start]
        return first if first in CLOSERS else self.text[entry.value_start : entry.end]

    def blanks_before(self, at: int) -> int:
        while at and self.text[at - 1] in " \t":
            at -= 1
        return at

    def starts_line(self, at: int) -> bool:
        at = self.blanks_before(at)
        return not at or self.text[at - 1] in "\r\n"

    def spans_lines(self, start: int, end: int) -> bool:
        return self.text.find(self.line_end[-1], start, end) >= 0

    def line_start(self, at: int) -> int:
        at = self.blanks_before(at)
        found = self.text.rfind(self.line_end[-1], max(at - _LONGEST_LINE, 0), at)
        return found + 1 if found >= 0 or at <= _LONGEST_LINE else at

    def margin(self, at: int) -> str:
        """A line end, and the indentation of the line that holds this offset."""
        blanks = _BLANKS.match(self.text, self.line_start(at))
        return self.line_end + (blanks[0] if blanks else "")
