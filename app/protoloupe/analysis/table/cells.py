"""Columns and cells, and a cell's text.

Bytes are their text where that is printable, and otherwise `0x` and hex. A list of one value is that value, and any
other list is a JSON array. So each text reads back in one way only.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from protoloupe.errors import EditError
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.field_path import (
    FieldPath,
    Index,
    Key,
    Name,
    Number,
    SpecialRow,
    Step,
)
from protoloupe.tree.scalar_text import format_key, format_value
from protoloupe.wire import guess
from protoloupe.wire.scalars import ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor

Kind = Literal["number", "bool", "enum", "text", "time", "image", "damage", "failure"]

_NOT_JSON_NUMBERS: Final = ("nan", "inf", "-inf")


class Column:
    """A table column: a path within a row. Columns form a tree that grows as rows are read, and outlives edits."""

    def __init__(self, parent: Column | None = None, steps: tuple[Step, ...] = (), rank: int = 0) -> None:
        own = FieldPath(steps)
        self.field_path: FieldPath = parent.field_path / own if parent else own
        self.path = str(self.field_path)
        self.order: tuple[tuple[int, str], ...] = (*parent.order, (rank, str(own))) if parent else ()
        # The outermost map on the way, and the key in it.
        self.key: tuple[Column, str] | None = parent.key if parent else None
        self.parent, self.steps = parent, steps
        self.label = ""  # with no schema: the user's name for the field of its last step
        self.fact = ""  # the name of the source's fact that it shows, if it shows one
        self._children: dict[tuple[Step, ...], Column] = {}
        self._by_field_name: dict[str, Column] = {}  # saves making a step for each cell

    def child(self, *steps: Step, rank: int) -> Column:
        return self._children.get(steps) or self._children.setdefault(steps, Column(self, steps, rank))

    def field(self, field: FieldInfo) -> Column:
        if field.name not in self._by_field_name:
            self._by_field_name[field.name] = self.child(Name(field.name), rank=field.number)
        return self._by_field_name[field.name]

    def entry(self, key: Value) -> Column:
        column = self.child(Key.of(key), rank=key if isinstance(key, int) else 0)
        column.key = column.key or (self, str(key))
        return column

    def for_fact(self, name: str, rank: int) -> Column:
        column = self.child(SpecialRow(name), rank=rank)
        column.fact = column.path = name
        return column

    @property
    def lineage(self) -> list[Column]:
        """The columns that lead to it, and then itself."""
        found = [self]
        while found[-1].parent:
            found.append(found[-1].parent)
        return found[::-1]

    @property
    def is_later_element(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[0], Index) and self.steps[0].position > 0

    @property
    def is_special(self) -> bool:
        """Whether it shows no field, but a row's damage, a fact, or its key in a map."""
        return bool(self.field_path) and isinstance(self.field_path.steps[0], SpecialRow)


class Cell(NamedTuple):
    """A table cell: one value or a list of values, as text."""

    value: str | list[str]
    kind: Kind
    is_default: bool = False  # of an absent field that cannot be told from one set to this
    is_cut: bool = False  # too long to show, so it cannot be edited as text
    caption: str = ""  # shown in place of the text, with what a number stands for

    @property
    def text(self) -> str:
        value = self.value
        if isinstance(value, str):
            return value
        return value[0] if len(value) == 1 and value[0].lstrip()[:1] not in ("", "[") else self.json

    @property
    def json(self) -> str:
        is_bare = self.kind in ("number", "bool")
        texts = [self.value] if isinstance(self.value, str) else self.value
        spelled = ", ".join([text if is_bare and text not in _NOT_JSON_NUMBERS else format_key(text) for text in texts])
        return spelled if isinstance(self.value, str) else f"[{spelled}]"


Row = dict[Column, Cell]


def kind_of(scalar: ScalarType, enum_type: EnumDescriptor | None) -> Kind:
    return "enum" if enum_type else "bool" if scalar.name == "bool" else "number" if scalar.is_packable else "text"


def value_text(value: Value, scalar: ScalarType, enum_type: EnumDescriptor | None) -> str:
    if isinstance(value, bytes):
        is_text = guess.is_text(value, len(value)) and not value.startswith(b"0x")
        return value.decode() if is_text else "0x" + value.hex()
    return format_value(value, scalar, enum_type)


def split_list(text: str, is_text: bool) -> list[str]:
    """The values of a list, from a cell's text. Numbers may also have only commas or blanks between them."""
    if not is_text:
        return text.strip().removeprefix("[").removesuffix("]").replace(",", " ").replace('"', " ").split()
    if not text.lstrip().startswith("["):
        return [text] if text else []
    try:
        found = json.loads(text, parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, list) or not all(isinstance(each, str) for each in found):
        raise EditError('a list of texts is written as in ["one", "two"]')
    return found


def titles(columns: Sequence[Column]) -> list[str]:
    """Their paths; but where every column lies in one map, as the features of a tf.Example do, its keys."""
    keys = [column.key for column in columns if column.key]
    others = [column for column in columns if not column.key]
    if len({stem for stem, _ in keys}) != 1 or not all(column.is_special for column in others):
        return [column.path or "value" for column in columns]
    uses = Counter([*(column.path for column in others), *(key for _, key in keys)])
    return [each.key[1] if each.key and each.key[1] and uses[each.key[1]] == 1 else each.path for each in columns]


def titles_on_screen(columns: Sequence[Column]) -> list[str]:
    """As `titles`, with a fact under its own name, and a field with no schema under the one that the user gave it."""
    repeated = {part.parent for column in columns for part in column.lineage if part.is_later_element}
    return [
        column.fact or (_named_path(column, repeated) if title == column.path else title)
        for column, title in zip(columns, titles(columns), strict=True)
    ]


def _named_path(column: Column, repeated: set[Column | None]) -> str:
    """With no schema any message may be a list, so `[0]` shows only where some row has more."""
    steps: list[Step] = []
    for part in column.lineage:
        is_numbered = part.parent and part.parent.steps and isinstance(part.parent.steps[-1], Number)
        if not (is_numbered and part.steps == (Index.of(0),) and part.parent not in repeated):
            steps += [Name(part.label)] if part.label else part.steps
    return str(FieldPath(tuple(steps)))
