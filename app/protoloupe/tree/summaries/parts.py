"""A summary as pieces of text, each with the role that decides how it is drawn."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple, TypeAlias


class Role(Enum):
    """What a piece of a summary is."""

    PLAIN = auto()  # labels, counts and punctuation
    KIND = auto()  # an operator, a data type, an enum's value
    NAME = auto()
    STRING = auto()
    NUMBER = auto()
    FAILURE = auto()  # the status of a call that failed


class Part(NamedTuple):
    """One piece of a summary. Its text is printable."""

    text: str
    role: Role = Role.PLAIN

    @property
    def is_name(self) -> bool:
        """Whether it is best cut in the middle: names, paths and addresses differ at the end."""
        return self.role is Role.NAME or (self.role is Role.STRING and " " not in self.text)


Line: TypeAlias = tuple[Part, ...]


def text_of(line: Line) -> str:
    return "".join(part.text for part in line)


def join(lines: Iterable[Line], separator: str) -> Line:
    return tuple(part for line in lines for part in (Part(separator), *line))[1:]
