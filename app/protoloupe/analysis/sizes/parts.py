"""The answer's form: a tree of parts, in which the children of each part add up to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["field", "element", "overhead", "damage"]
Route = tuple[tuple[int, ...], ...]  # for each level from the measured node down, the tags that a field has there


@dataclass(eq=False)
class SizePart:
    name: str
    path: str  # a field's has no indexes, since it stands for every element; an element's resolves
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
        pending = [(child, 1) for child in reversed(self.children)]
        while pending:
            part, depth = pending.pop()
            yield part
            if max_depth is None or depth < max_depth:
                pending += [(child, depth + 1) for child in reversed(part.children)]

    def add_rest(self, name: str, size: int, kind: Kind = "overhead") -> None:
        if size:
            self.children.append(SizePart(name, f"{self.path} {name}".lstrip(), size, kind=kind))

    @property
    def has_fields(self) -> bool:
        return any(child.kind == "field" for child in self.children)

    @property
    def unexplained(self) -> int:
        return self.size - sum(child.size for child in self.children)
