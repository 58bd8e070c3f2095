"""The result of a size breakdown: a tree of parts, in which the children of each part add up to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from protoloupe.tree.field_path import (
    FieldPath,
)
from protoloupe.tree.traversal import Walk, flatten

Kind = Literal["field", "element", "overhead", "damage", "external"]
Route = tuple[tuple[int, ...], ...]  # for each level from the measured node down, the tags that a field has there


@dataclass(eq=False)
class SizePart:
    """One row of a size breakdown: a field, an element, overhead, damage or external data, with its size in bytes."""

    name: str
    field_path: FieldPath  # a field's has no indexes, since it stands for every element; an element's resolves
    size: int
    count: int = 0  # of occurrences on the wire, so a packed run is one
    type_name: str = ""
    kind: Kind = "field"
    route: Route = ()
    children: list[SizePart] = field(default_factory=list)  # largest first
    caption: str = ""  # of an element: its own name, or a summary
    note: str = ""

    def descendants(self, max_depth: int | None = None) -> Iterator[SizePart]:
        """Each before its own children."""

        def below(part: SizePart, depth: int) -> Walk[SizePart]:
            for child in part.children:
                yield child
                if max_depth is None or depth < max_depth:
                    yield below(child, depth + 1)

        return flatten(below(self, 1))

    def add_rest(self, name: str, size: int, kind: Kind = "overhead") -> None:
        if size:
            self.children.append(SizePart(name, self.field_path, size, kind=kind))

    @property
    def path(self) -> str:
        """The path as it is printed. Any other kind of part follows its parent's path with its name."""
        return str(self.field_path) if self.kind in ("field", "element") else f"{self.field_path} {self.name}".lstrip()

    @property
    def has_fields(self) -> bool:
        return any(child.kind == "field" for child in self.children)

    @property
    def unexplained(self) -> int:
        return self.size - sum(child.size for child in self.children)
