"""The sizes pane's sortable table, whose rows expand into their own parts."""

from __future__ import annotations

from typing import Any, Final

from PySide6.QtCore import QItemSelectionModel, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QApplication, QHeaderView, QTreeWidget, QTreeWidgetItem

from protoloupe.analysis.sizes.parts import SizePart
from protoloupe.display import format_size
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets.controls import plain_tip

NAME, SIZE, SHARE, COUNT = range(4)
_RIGHT: Final = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEVELS_OPENED: Final = 5


class PartItem(QTreeWidgetItem):
    """A row of the size table, which sorts by numbers and not by their text."""

    def __init__(self, part: SizePart, whole: int) -> None:
        name = printable(f"{part.caption}  {part.name}".strip())
        count = f"{part.count:,}" if part.kind == "field" else ""
        share = f"{part.size / whole:.1%}" if 1000 * part.size >= whole > 0 else "<0.1%"
        super().__init__([name, format_size(part.size), share, count])
        self.part = part
        self._sort_keys: list[Any] = [(part.caption or part.name).casefold(), part.size, part.size, part.count]
        self.setToolTip(NAME, plain_tip(printable(f"{part.caption}  {part.path}  {part.type_name}".strip())))
        self.setSizeHint(NAME, QSize(0, QFontMetrics(QApplication.font()).height() + 6))
        self.setToolTip(SIZE, f"{part.size:,} bytes")
        for column in (SIZE, SHARE, COUNT):
            self.setTextAlignment(column, _RIGHT)
        if part.children:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        assert isinstance(other, PartItem)
        column = self.treeWidget().sortColumn()
        return bool(self._sort_keys[column] < other._sort_keys[column])


class SizeTable(QTreeWidget):
    """A tree of fields with their sizes, shares and counts. A row's children are made when it is expanded."""

    chosen = Signal(object)  # a Part

    def __init__(self) -> None:
        super().__init__()
        self._whole: SizePart | None = None
        self._is_filling = False
        self.setAccessibleName("Sizes")
        self.setHeaderLabels(["Field", "Size", "Share", "Count"])
        self.setUniformRowHeights(True)
        self.setExpandsOnDoubleClick(False)
        self.setIndentation(14)
        self.setAllColumnsShowFocus(True)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for column, digits in ((SIZE, 9), (SHARE, 8), (COUNT, 10)):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance("0") * digits)
            self.headerItem().setTextAlignment(column, Qt.AlignmentFlag.AlignCenter)
        self.setSortingEnabled(True)
        self.sortByColumn(SIZE, Qt.SortOrder.DescendingOrder)
        self.itemExpanded.connect(self._fill)
        self.itemSelectionChanged.connect(self._on_selection_changed)

    @property
    def selected_part(self) -> SizePart | None:
        return next((item.part for item in self.selectedItems() if isinstance(item, PartItem)), None)

    def show_part(self, whole: SizePart, current_path: str | None) -> None:
        """Show a part's children, with the largest expanded. This does not emit `chosen`."""
        self._is_filling = True
        self.clear()
        self._whole = whole
        self.setColumnHidden(COUNT, not whole.has_fields)
        self.addTopLevelItems([PartItem(child, whole.size) for child in whole.children])
        part = whole
        for _ in range(_LEVELS_OPENED):
            if part.children and 2 * part.children[0].size > whole.size and (item := self.item_for(part.children[0])):
                item.setExpanded(True)
                part = item.part
        current = next((each for each in whole.descendants() if each.path == current_path), None)
        if current and (item := self.item_for(current)):
            self.setCurrentItem(item)
        elif first := self.topLevelItem(0):
            self.setCurrentItem(first, 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        self._is_filling = False

    def item_for(self, part: SizePart) -> PartItem | None:
        """The row of a part, with the rows above it expanded."""
        parents = {child: each for each in self._whole.descendants() for child in each.children} if self._whole else {}
        chain = [part]
        while chain[-1] in parents:
            chain.append(parents[chain[-1]])
        item: QTreeWidgetItem | None = self.invisibleRootItem()
        while item and chain:
            item.setExpanded(True)
            wanted, children = chain.pop(), map(item.child, range(item.childCount()))
            item = next((child for child in children if isinstance(child, PartItem) and child.part is wanted), None)
        return item if isinstance(item, PartItem) else None

    def _on_selection_changed(self) -> None:
        if not self._is_filling and self.selected_part:
            self.chosen.emit(self.selected_part)

    def _fill(self, item: PartItem) -> None:
        if self._whole and not item.childCount():
            item.addChildren([PartItem(child, self._whole.size) for child in item.part.children])
