"""A path as a value: its typed steps, and how it is parsed and printed. `paths.py` follows one through a tree.

    graph.node[0].op_type    data["type"]    (pkg.ext)    [3].name    7.1[0].4:string    node[*]    arg[name="w"]

After a name `[i]` counts elements, packed or not; after a number, occurrences.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Final, TypeAlias

from protoloupe.errors import PathError
from protoloupe.tree.scalar_text import format_key, quoted
from protoloupe.wire.scalars import Value

_QUOTED: Final = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_TOKEN: Final = re.compile(
    rf"""\s*(?:
        (?P<dot>\.)
      | (?P<name>[\w!]+|\([\w.\s]+\))
      | \[\s*(?P<subscript>(?:[\w.]+\s*=\s*)?(?:{_QUOTED})|[^\]"']*?)\s*\]
      | :\s*(?P<word>\w+|\([\w.]+\))
    )\s*""",
    re.VERBOSE,
)
_NUMBER: Final = r"[0-9]{1,40}"
_INDEX: Final = r"0|-?[1-9][0-9]{0,39}"
_SLICE: Final = rf"(-?{_NUMBER})?\s*:\s*(-?{_NUMBER})?"
_SELECTOR: Final = r"(\w+(?:\.\w+)*)\s*=\s*(.*)"


@dataclass(frozen=True, slots=True)
class Name:
    """A step to a field by its name, or to an extension by its full name in parentheses."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Number:
    """A step to a field by its number."""

    number: int

    def __str__(self) -> str:
        return str(self.number)


@dataclass(frozen=True, slots=True)
class SpecialRow:
    """A step to rows that are no field: `!damage` for damaged ranges, and `!frame` for every frame of a stream."""

    kind: str

    def __str__(self) -> str:
        return f"!{self.kind}"


@dataclass(frozen=True, slots=True)
class ReadAs:
    """A step that decodes the same bytes in another way: one layer or type, such as `:gzip` or `:string`."""

    word: str

    def __str__(self) -> str:
        return f":{self.word}"


@dataclass(frozen=True, slots=True)
class Subscript:
    """A step in square brackets. It keeps its text, since a map with string keys takes any unquoted text as a key."""

    text: str

    def __str__(self) -> str:
        return f"[{self.text}]"


class Index(Subscript):
    """A subscript that is a plain integer: a position, from the end if negative, or a map's integer key."""

    @staticmethod
    def of(position: int) -> Index:
        return Index(str(position))

    @property
    def position(self) -> int:
        return int(self.text)


class Key(Subscript):
    """A subscript that is a map's key, quoted or not."""

    @staticmethod
    def of(key: Value) -> Key | Index:
        return Index.of(key) if type(key) is int else Key(format_key(key))


class Slice(Subscript):
    """A subscript that takes a range of elements, as in Python: `[10:20]`."""

    @property
    def bounds(self) -> slice:
        return slice(*(int(bound) if bound.strip() else None for bound in self.text.split(":")))


class Selector(Subscript):
    """A subscript that takes the elements whose field has a value: `[name="w"]`."""

    @property
    def field(self) -> FieldPath:
        return FieldPath.parse(self.text.partition("=")[0])

    @property
    def literal(self) -> str:
        """The value as it is written, with any quotes."""
        return self.text.partition("=")[2].strip()


Step: TypeAlias = Name | Number | SpecialRow | ReadAs | Subscript

WILDCARD: Final = Subscript("*")  # every element
WHOLE_LIST: Final = Subscript("")  # the list itself, where a bare number would name its last occurrence
APPEND: Final = Subscript("+")  # a new last element
DAMAGE: Final = SpecialRow("damage")
FRAME: Final = SpecialRow("frame")


@dataclass(frozen=True, slots=True)
class FieldPath:
    """An immutable path from one node to others. `str` prints it, and `/` adds a step or another path."""

    steps: tuple[Step, ...] = ()

    @staticmethod
    def parse(path: str | FieldPath) -> FieldPath:
        """Raises PathError for bad syntax. A path that is parsed already is returned as it is."""
        return path if isinstance(path, FieldPath) else FieldPath(_parse(path.strip()))

    def __str__(self) -> str:
        texts = [str(step) if isinstance(step, Subscript | ReadAs) else f".{step}" for step in self.steps]
        return "".join(texts).removeprefix(".")

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __truediv__(self, more: Step | FieldPath) -> FieldPath:
        return FieldPath(self.steps + (more.steps if isinstance(more, FieldPath) else (more,)))

    @property
    def last(self) -> Step | None:
        return self.steps[-1] if self.steps else None

    @property
    def parent(self) -> FieldPath:
        """The path without its last step."""
        return FieldPath(self.steps[:-1])

    @property
    def has_wildcard(self) -> bool:
        """Or a slice, or a selector."""
        return any(map(names_many, self.steps))

    def without_last(self, step: Step) -> FieldPath:
        """The path without its last step, if that is this one."""
        return self.parent if self.last == step else self

    def starts_with(self, stem: FieldPath) -> bool:
        return self.steps[: len(stem.steps)] == stem.steps

    def relative_to(self, stem: FieldPath) -> FieldPath:
        """What follows the stem; the whole path if it starts otherwise."""
        return FieldPath(self.steps[len(stem.steps) :]) if self.starts_with(stem) else self


def names_many(step: Step) -> bool:
    return step == WILDCARD or isinstance(step, Slice | Selector)


def unquoted(literal: str) -> str:
    """The text that a key or a selector's value stands for. Raises ValueError for a bad escape."""
    return str(json.loads(literal, strict=False)) if literal.startswith('"') else literal.strip("'")


def unreadable(text: str, at: int) -> PathError:
    return PathError(f"cannot read the path {quoted(text)} at character {at + 1}")


def _parse(text: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    at, expects_name = 0, True
    while at < len(text):
        token = _TOKEN.match(text, at)
        if not token or (token["name"] and not expects_name) or (at and expects_name and token["dot"]):
            raise unreadable(text, at)
        if token["name"]:
            steps.append(_field_step("".join(token["name"].split())))
        elif token["word"]:
            steps.append(ReadAs(token["word"]))
        elif not token["dot"]:
            steps.append(_subscript(token["subscript"]))
        at, expects_name = token.end(), bool(token["dot"])
    if expects_name and len(text) > 1:
        raise PathError(f"the path {quoted(text)} ends with a dot")
    return tuple(steps)


def _field_step(word: str) -> Step:
    if word.startswith("!"):
        return SpecialRow(word[1:])
    return Number(int(word)) if re.fullmatch(_NUMBER, word) else Name(word)


def _subscript(text: str) -> Subscript:
    if Subscript(text) in (WILDCARD, WHOLE_LIST, APPEND):
        return Subscript(text)
    for pattern, kind in ((_INDEX, Index), (_SLICE, Slice), (_SELECTOR, Selector)):
        if re.fullmatch(pattern, text, re.DOTALL):
            return kind(text)
    return Key(text)
