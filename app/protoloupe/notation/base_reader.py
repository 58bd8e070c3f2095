"""What the two readers share: walking members and items, nesting without recursion, errors and notes.

A reader gives one element of wire data for each value that it knows, in the text's order, defaults too. The patcher
relies on that to pair bytes with text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from typing import ClassVar, Final

from protoloupe import progress
from protoloupe.errors import FormatError, LimitError
from protoloupe.notation import reader_kernel
from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.field_names import NamedField, NamedLayout, UnknownName, root_layout
from protoloupe.notation.grammar import CLOSERS, grammar_of, line_end_of, skip
from protoloupe.notation.notes import UNKNOWN_NAME_NUMBER, NoteKind, TextError, TextNote
from protoloupe.schema.fields import has_own_names
from protoloupe.wire import codec

# A step yields the step for a nested value, and is sent that value's bytes.
Step = Generator["Step", bytes, bytes]

# Given an offset, and whether it is the first in its brackets, the kernel takes what it can and says where that ends.
TakeUsual = Callable[[int, bool], int]

_FENCE_HINT: Final = "remove the Markdown fence around the text"
_ARRAY_HINT: Final = "an array is not one message, so put each of its objects on a line of its own (JSON Lines)"
_HINTS: Final[dict[str, dict[tuple[str, ...], str]]] = {
    "text": {("```",): _FENCE_HINT, ("//", "/*"): "a comment starts with #"},
    "json": {
        ("```",): _FENCE_HINT,
        ("//", "/*", "#"): "JSON has no comments",
        ("NaN", "Infinity", "-Infinity"): "JSON needs quotes around it",
    },
}
_MAX_NOTES: Final = 1000
_REPORT_STEP: Final = 1 << 14


def excerpt(text: str) -> str:
    """Some of the user's text, safe to show in a message."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:60])
    return shown + "..." if len(text) > 60 else shown


class Reader:
    """The base of the parsers that turn text format or JSON into wire bytes."""

    notation: ClassVar[NotationName]
    uses_kernel = reader_kernel.COMPILED  # uncompiled, it is slower than the patterns

    def __init__(self, text: str, context: TypeContext, *, is_strict: bool, keeps_unknown: bool = False) -> None:
        self.text = text
        self.context = context
        self.is_strict = is_strict
        self.keeps_unknown = keeps_unknown  # under `UNKNOWN_NAME_NUMBER`, for a comparison
        self.kept: list[bytes] = []  # of the messages that are open
        self.at = 0  # after the last token
        self.grammar = grammar_of(self.notation)
        self._next_report = _REPORT_STEP
        self._notes: dict[tuple[NoteKind, str], list[int]] = {}  # where each was first met, and how often

    def root(self, layout: NamedLayout) -> Step:
        raise NotImplementedError

    def read(self, layout: NamedLayout | None = None) -> bytes:
        """The wire bytes of the text, as a message of the context's type unless a layout is given."""
        steps = [self.root(layout or root_layout(self.context))]
        result: bytes | None = None
        while steps:
            try:
                steps.append(steps[-1].send(result))  # type: ignore[arg-type]
                result = None
            except StopIteration as stop:
                steps.pop()
                result = stop.value
        return result or b""

    def members(self, closer: str, depth: int, take_usual: TakeUsual | None = None) -> Iterator[re.Match[str]]:
        """Each member up to the closer, but those that `take_usual` takes.

        Whoever is given a bracket reads on to its end before asking for the next member.
        """
        self.check_depth(depth)
        text, match_member, is_json = self.text, self.grammar.member.match, self.notation == "json"
        start = self.at
        while match := match_member(text, at := self._after_usual(take_usual, start)):
            is_last = match.lastindex == 5
            if match[1]:
                if at == start or (is_json and match[5]):
                    raise self.error(f"this {match[1]} stands between no two fields", match.start(1))
            elif is_json and at != start and not is_last:
                raise self.expected(", or }", match.start(2))
            self.at = at = match.end()
            if is_last:
                if match[5] == closer:
                    return
                wanted = f"{closer} to close the {text[start - 1]} of line {self._line(start)}" if closer else "a name"
                raise self.expected(wanted, match.start(5))
            if at > self._next_report:
                self._report()
            yield match
        raise self._explain_member(is_first=self.at == start)

    def items(self, take_usual: TakeUsual | None = None) -> Iterator[re.Match[str]]:
        """Each item up to the closing bracket, but those that `take_usual` takes."""
        text, match_item = self.text, self.grammar.item.match
        start = self.at
        while match := match_item(text, at := self._after_usual(take_usual, start)):
            is_last = match.lastindex == 3
            if match[1] and (at == start or is_last):
                raise self.error("this , stands between no two values", match.start(1))
            if not (match[1] or at == start or is_last):
                break
            self.at = at = match.end()
            if is_last:
                return
            if at > self._next_report:
                self._report()
            yield match
        at = skip(self.grammar.gap, text, self.at)
        if text.startswith(",", at):
            raise self.expected("a value", at + 1)
        raise self.expected("a value" if self.at == start else ", or ]", at)

    def ignore(self, token: str, depth: int) -> Step:
        """Check the syntax of a value that has no field."""
        if token == "[":
            self.check_depth(depth)
            for item in self.items():
                if item[2] in CLOSERS:
                    yield self.ignore(item[2], depth + (item[2] == "["))
        elif token in CLOSERS:
            start = self.at
            for member in self.members(CLOSERS[token], depth):
                self.passed(start, member)
                if member[4] in CLOSERS:
                    yield self.ignore(member[4], depth + 1)
        return b""

    def passed(self, start: int, member: re.Match[str]) -> None:
        """Called for each member of an ignored message."""

    def check_depth(self, depth: int) -> None:
        if depth > codec.MAX_NESTING:
            raise LimitError(f"{self._position(self.at - 1)}: nesting passes the limit of {codec.MAX_NESTING:,} levels")

    def check_once(self, field: NamedField, seen: dict[object, NamedField], at: int) -> None:
        earlier = seen.get(field.oneof or field)
        if earlier:
            both = f"{earlier.name} and {field.name} are both given, but only one of them can be set"
            what = f"{field.name} is given twice" if earlier is field else both
            merges = earlier is field and (field.is_repeated or field.kind == "message")
            self.given_twice(what, at, "they are merged" if merges else "the last one counts")
        seen[field.oneof or field] = field

    def given_twice(self, what: str, at: int, outcome: str) -> None:
        self.note(NoteKind.GIVEN_TWICE, what if self.is_strict else f"{what}; {outcome}", at)

    def numbered_field(self, layout: NamedLayout, name: str, at: int) -> NamedField:
        if len(name) > 9 or int(name) > codec.MAX_FIELD_NUMBER:
            raise self.error(f"a field number is at most {codec.MAX_FIELD_NUMBER}", at)
        return layout.numbered(int(name))

    def unknown_field(self, layout: NamedLayout, name: str, member: re.Match[str], depth: int) -> Step:
        """Note a member that the schema lacks, and pass over its value."""
        shown = excerpt(name)
        what = f"{layout.name} has no field {shown}" if layout.name else f"no schema gives {shown} a number"
        if has_own_names(layout.descriptor):
            what = f"{shown} cannot be read with no schema, as when its values differ in kind"
        self.note(NoteKind.UNKNOWN_NAME, what, member.start(2))
        yield self.ignore(member[4], depth + 1)
        self.keep(name, member.start(4))
        return b""

    def unknown_any(self, url: str, at: int, token: str, depth: int) -> Step:
        """Note an Any whose type the schema lacks, and pass over the message that the last token opened."""
        start = self.at - 1
        self.note(NoteKind.UNKNOWN_ANY_TYPE, f"the schema has no type {excerpt(url.rpartition('/')[2])}", at)
        yield self.ignore(token, depth)
        self.keep("value", start)
        return b""

    def note(self, kind: NoteKind, what: str, at: int) -> None:
        if self.is_strict:
            raise self.error(what, at)
        if (kind, what) not in self._notes and len(self._notes) >= _MAX_NOTES:
            what = "the schema lacks another name" if kind.is_left_out else "another name is given twice"
        self._notes.setdefault((kind, what), [at, 0])[1] += 1

    def keep(self, name: str, start: int) -> None:
        """Hold on to the value that ends here, until its message does."""
        if self.keeps_unknown:
            payload = f"{excerpt(name) if not name.isprintable() else name}\0{self.text[start : self.at]}".encode()
            self.kept.append(codec.encode_field(UNKNOWN_NAME_NUMBER, codec.LENGTH_DELIMITED, payload))

    def kept_since(self, count: int) -> bytes:
        """Hand over what was kept after the first `count` values."""
        taken = b"".join(self.kept[count:])
        del self.kept[count:]
        return taken

    def bad_value(self, field: NamedField, token: str, error: ValueError, name: str = "") -> None:
        """Note an enum value that the schema lacks, or raise."""
        at = self.at - len(token)
        if not isinstance(error, UnknownName):
            raise self.error(f"{field.name} cannot be {excerpt(token)}: {error}", at) from None
        what = excerpt(str(error)) if len(token) > 60 or not str(error).isprintable() else str(error)
        self.note(NoteKind.UNKNOWN_ENUM_VALUE, what, at)
        self.keep(name or field.name, at)

    def notes(self) -> list[TextNote]:
        notes, line, counted = [], 1, 0
        line_end = line_end_of(self.text)[-1] if self._notes else ""
        for (kind, what), (at, count) in self._notes.items():
            line += self.text.count(line_end, counted, at)
            counted = max(at, counted)
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            where, outcome = f"line {line}{more}: ", "; it stays in the text" if kind.is_left_out else ""
            notes.append(TextNote(where + what + outcome, kind=kind, what=what, where=where, line=line))
        return notes

    def error(self, what: str, at: int) -> FormatError:
        return TextError(f"{self._position(at)}: {what}", self._line(at), self._column(at))

    def expected(self, what: str, at: int) -> FormatError:
        at = skip(self.grammar.gap, self.text, at)
        found = re.compile(r"[\w.+-]{1,61}|[\"'][^\r\n]{0,60}|.", re.DOTALL).match(self.text, at)
        if found and found[0][0] in "\"'" and what in ("a name", "a value"):
            quote = found[0][0]
            if self.notation == "json" and quote == '"':
                return self.error("this string is not closed, or holds a control character or a bad escape", at)
            if self.notation == "text" and what == "a value":
                return self.error("this string is not closed on its line", at)
        hints = (hint for start, hint in _HINTS[self.notation].items() if self.text.startswith(start, at))
        hint = _ARRAY_HINT if what == "{" and found and found[0] == "[" else next(hints, "")
        shown = excerpt(found[0]) if found else "the end of the text"
        return self.error(f"expected {what}, found {shown}{hint and '; '}{hint}", at)

    def _after_usual(self, take_usual: TakeUsual | None, start: int) -> int:
        if take_usual and self.uses_kernel:
            self.at = take_usual(self.at, self.at == start)
        return self.at

    def _explain_member(self, *, is_first: bool) -> FormatError:
        text, gap, is_json = self.text, self.grammar.gap, self.notation == "json"
        at = skip(gap, text, self.at)
        if not is_first and text.startswith("," if is_json else (",", ";"), at):
            at = skip(gap, text, at + 1)
        elif not is_first and is_json:
            return self.expected(", or }", at)
        name = re.compile(self.grammar.name).match(text, at)
        if not name:
            return self.expected("a name in double quotes" if is_json and text[at : at + 1] != '"' else "a name", at)
        at = skip(gap, text, name.end())
        if text.startswith(":", at):
            return self.expected("a value", at + 1)
        return self.expected(f"{':' if is_json else ': or {'} after {excerpt(name[0])}", at)

    def _line(self, at: int) -> int:
        return self.text.count(line_end_of(self.text)[-1], 0, at) + 1

    def _column(self, at: int) -> int:
        return at - self.text.rfind(line_end_of(self.text)[-1], 0, at)

    def _position(self, at: int) -> str:
        return f"line {self._line(at)}, column {self._column(at)}"

    def _report(self) -> None:
        progress.report("Reading the text", self.at, len(self.text))
        self._next_report = self.at + _REPORT_STEP
