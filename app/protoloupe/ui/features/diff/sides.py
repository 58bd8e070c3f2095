"""One side of a comparison: which version it is, and the rows around a difference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final, NamedTuple

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from protoloupe.analysis.diff import Side
from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.tree.summary import summarise
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import controls, layouts
from protoloupe.ui.widgets.row_delegate import RoomyRows

_NEIGHBOURS: Final = 30


@dataclass(frozen=True)
class ComparedVersion:
    """One of the two things compared: an open document as it is now, or as it was last saved."""

    session: Session
    is_saved: bool = False  # then it cannot be edited
    remark: str = ""  # tells it from another of the same name

    @property
    def snapshot(self) -> Snapshot:
        return self.session.state.baseline.snapshot if self.is_saved else self.session.snapshot

    @property
    def title(self) -> str:
        return printable(self.session.state.name) + (" as saved" if self.is_saved else self.remark)


class Surroundings(NamedTuple):
    """The rows around a difference on one side, and which of them differs."""

    path: str
    rows: list[tuple[str, str]]
    marked: int
    inside: list[tuple[str, str]]  # the first rows of the marked one


def surroundings(snapshot: Snapshot, side: Side) -> Surroundings:
    """Read the rows around a difference. Where this side lacks the value, a placeholder row marks the spot."""
    try:
        node = paths.resolve(snapshot.root, side.path, creating=True)
    except PathError:  # a text with no schema has no place for a name that only the other text has
        holder = paths.resolve(snapshot.root, side.path.parent)
        last = _rows(holder, len(holder.rows()) - _NEIGHBOURS, len(holder.rows()))
        return Surroundings(holder.path, [*last, (printable(str(side.path.last)), "(not here)")], len(last), [])
    is_gap = side.position is not None and isinstance(node, ListNode)
    parent = node if is_gap else node.parent
    if parent is None:
        return Surroundings("", [("(top level)", summarise(node))], 0, _rows(node, 0, _NEIGHBOURS))
    span = None if is_gap else node.span
    at = side.position if is_gap else parent.row_at(span.start) if span else None
    at = len(parent.rows()) if at is None else min(at, len(parent.rows()))
    before = _rows(parent, at - _NEIGHBOURS, at)
    if not span:
        gap = "" if is_gap else printable(node.label), "(not here)"
        return Surroundings(parent.path, [*before, gap, *_rows(parent, at, at + _NEIGHBOURS)], len(before), [])
    rows = [*before, _row(node), *_rows(parent, at + 1, at + _NEIGHBOURS)]
    return Surroundings(parent.path, rows, len(before), _rows(node, 0, _NEIGHBOURS))


def _rows(parent: Node, start: int, end: int) -> list[tuple[str, str]]:
    return [_row(node) for node in parent.rows()[max(start, 0) : end]]


def _row(node: Node) -> tuple[str, str]:
    return printable(node.label), summarise(node)


class SideView(QWidget):
    """A widget that shows one side of the chosen difference among its neighbouring fields."""

    def __init__(self, version: ComparedVersion, name: str) -> None:
        super().__init__()
        self.version = version
        self.heading = controls.plain_label(version.title)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.tree = QTreeWidget()
        self.tree.setAccessibleName(name)
        self.tree.setHeaderLabels(["Field", "Value"])
        self.tree.setUniformRowHeights(True)
        self.tree.setItemDelegate(RoomyRows(self.tree))
        self.tree.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)  # the mark is the only highlight
        self.tree.setColumnWidth(0, self.fontMetrics().averageCharWidth() * 28)
        layouts.column(self.heading, self.tree, on=self, margins=(0, 4, 0, 0))

    def clear(self) -> None:
        self.heading.setText(self.version.title)
        self.tree.clear()

    def present(self, found: Surroundings, colour: QColor) -> None:
        self.clear()
        self.heading.setText(f"{self.version.title}  ›  {found.path}" if found.path else self.version.title)
        items = [QTreeWidgetItem(row) for row in found.rows]
        marked, font, tint = items[found.marked], self.font(), QColor(colour)
        font.setBold(True)
        tint.setAlpha(48)
        for column in (0, 1):
            marked.setFont(column, font)
            marked.setBackground(column, tint)
        for item in items:
            item.setToolTip(1, controls.plain_tip(item.text(1)))
        marked.addChildren([QTreeWidgetItem(row) for row in found.inside])
        self.tree.addTopLevelItems(items)
        marked.setExpanded(True)
        self.tree.scrollToItem(marked, QAbstractItemView.ScrollHint.PositionAtCenter)
