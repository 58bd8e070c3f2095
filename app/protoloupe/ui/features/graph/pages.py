"""What the Graph view shows for a selection, worked out in a job: which level, and how much of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe.analysis.drawing.diagram import Diagram, neighbourhood
from protoloupe.analysis.drawing.scenes import Level, Scene, Shapes, levels_by_path
from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import Model
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.features.graph.painting import Picture

MAX_WHOLE: Final = 10_000  # cards. A larger graph opens on the neighbourhood of the selection
NEIGHBOURHOOD: Final = 1_000


class PageOptions(NamedTuple):
    """How a page is drawn."""

    shows_names: bool | None = None  # None leaves it to the graph's size
    is_whole: bool = False  # however large
    shapes: Shapes | None = None  # inferred, for the main graph


class Page:
    """One picture of a model, and the way from the rows of the tree to its cards."""

    scene: Scene
    picture: Picture
    _levels: dict[str, Level]

    def __init__(self, selection: Node, options: PageOptions, earlier: Page | None) -> None:
        """It stays on the level of the `earlier` page, and keeps its places, wherever the selection allows."""
        self.snapshot: Snapshot = selection.snapshot
        self.model: Model = read_model(self.snapshot)
        self._levels = earlier._levels if earlier and earlier.model is self.model else levels_by_path(self.model)
        level = self._levels.get(earlier.scene.level.path) if earlier and earlier._has(selection) else None
        level = level or self._level_of(selection)
        self.scene = Scene(level, options.shows_names, options.shapes if level.graph is self.model.main else None)
        cards, wires = self.scene.cards, self.scene.wires
        if len(cards) > MAX_WHOLE and not options.is_whole:
            path = self._card_path(selection)
            centre = next((at for at, card in enumerate(cards) if card.path == path), 0)
            cards, wires = neighbourhood(cards, wires, centre, NEIGHBOURHOOD)
        self.picture = Picture(Diagram(cards, wires, earlier.picture.diagram if earlier else None))
        self._places = {card.path: at for at, card in enumerate(cards)}

    @property
    def is_partial(self) -> bool:
        return len(self.picture.rects) < len(self.scene.cards)

    def card_of(self, node: Node) -> int | None:
        """The card in which a row of the tree lies."""
        path = self._card_path(node)
        return None if path is None else self._places.get(path)

    def shows(self, node: Node) -> bool:
        """False where a row lies on another level, or outside the neighbourhood."""
        return self._has(node) and (self._card_path(node) is None or self.card_of(node) is not None)

    def matches(self, query: str) -> list[int]:
        """The cards with every word of the query, from the top."""
        words, diagram = query.casefold().split(), self.picture.diagram
        texts = (f"{card.title}\n{card.name}\n{card.keywords}".casefold() for card in diagram.cards)
        found = [at for at, text in enumerate(texts) if words and all(word in text for word in words)]
        return sorted(found, key=lambda at: (diagram.boxes[at].y, diagram.boxes[at].x))

    def _has(self, node: Node) -> bool:
        return self._card_path(node) is not None or self._level_of(node) == self.scene.level

    def _level_of(self, node: Node) -> Level:
        return next(self._levels[path] for path in _paths_outwards(node) if path in self._levels)

    def _card_path(self, node: Node) -> str | None:
        known = (path for path in _paths_outwards(node) if path in self.scene.card_paths or path in self._levels)
        return self.scene.card_paths.get(next(known))


def _paths_outwards(node: Node) -> Iterator[str]:
    around: Node | None = node
    while around:
        yield around.path
        around = around.parent
