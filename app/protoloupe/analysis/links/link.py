"""A link, and its wording."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from protoloupe.tree.nodes import Node
from protoloupe.tree.summaries.line import summary_line
from protoloupe.tree.summaries.parts import text_of


class Relation(StrEnum):
    """What a link's target is to the value, as the words that stand before it."""

    TARGET = "→"
    USE = "used by"
    PRODUCER = "from"
    CONSUMER = "to"
    WEIGHT = "weight"
    INPUT = "graph input"
    OUTPUT = "graph output"


class Link(NamedTuple):
    """A way from a value to another node. A dangling one has no target, and its title says why."""

    relation: Relation
    target: Node | None
    title: str

    @staticmethod
    def to(target: Node, relation: Relation, shown: Node | None = None) -> Link:
        """Its title is the summary of the target, or of another node that says more."""
        return Link(relation, target, text_of(summary_line(shown or target)))

    @property
    def text(self) -> str:
        return f"{self.relation} {self.title}" if self.target else self.title
