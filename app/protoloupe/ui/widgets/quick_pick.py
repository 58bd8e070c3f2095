"""A searchable list that drops over the window: for types, containers, fields and commands.

It is a popup, not a dialog, so that it has the keyboard at once and no key typed ahead is lost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_label, plain_tip, sentence

_MAX_LISTED: Final = 200
_WIDTH: Final = 660
_ROWS_IN_SIGHT: Final = 14
_STEPS: Final = {
    Qt.Key.Key_Up.value: -1,
    Qt.Key.Key_Down.value: 1,
    Qt.Key.Key_PageUp.value: -_ROWS_IN_SIGHT,
    Qt.Key.Key_PageDown.value: _ROWS_IN_SIGHT,
}


class Choice(NamedTuple):
    """One entry of a `Chooser`. `take` runs when the user picks it."""

    title: str
    detail: str
    take: Callable[[], object]
    keywords: str = ""  # also searched


Typed = Callable[[str], Sequence[Choice]]


def matching(choices: Sequence[Choice], query: str) -> list[Choice]:
    """Those with every word of the query. The closest come first; otherwise the order is kept."""
    wanted = query.strip().lower()
    words = wanted.split()

    def distance(choice: Choice) -> int:
        title = choice.title.lower().rstrip("…")
        names = title, title.rpartition(".")[2]
        return 0 if wanted in names else 1 if any(name.startswith(wanted) for name in names) else 2

    found = [each for each in choices if all(word in f"{each.title} {each.keywords}".lower() for word in words)]
    return sorted(found, key=distance) if words else found


class Chooser(QFrame):
    """A popup list that narrows as the user types. It shows itself when made."""

    def __init__(self, window: QWidget, prompt: str, choices: Sequence[Choice], typed: Typed | None = None) -> None:
        """`typed` offers more choices made from the query itself, or raises EditError to say why there are none."""
        super().__init__(window, Qt.WindowType.Popup)
        self._choices, self._typed = choices, typed
        self.listed: list[Choice] = []
        self._row_height = self.fontMetrics().height() + 8
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName(prompt)
        self.query = QLineEdit(self, placeholderText="Type to search")
        self.query.setAccessibleName(prompt)
        self.query.textChanged.connect(self._filter)
        self.list = QTreeWidget(self, columnCount=2)
        self.list.setAccessibleName("Choices")
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.itemClicked.connect(self._take)
        self._footer = plain_label(dim=True)
        layout = QVBoxLayout(self)
        for widget in (plain_label(printable(prompt)), self.query, self.list, self._footer):
            layout.addWidget(widget)
        width = min(_WIDTH, window.width())
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        layout.addStrut(width - 2 * layout.contentsMargins().left())
        self.move(window.mapToGlobal(QPoint((window.width() - width) // 2, 56)))
        self._filter()
        self.show()
        self.query.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _STEPS.get(event.key()):
            row = min(max(self.list.currentIndex().row() + step, 0), len(self.listed) - 1)
            self.list.setCurrentIndex(self.list.model().index(row, 0))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._take()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Not every desktop gives a popup a shadow, so it has a clear edge."""
        painter = QPainter(self)
        painter.setPen(theme.colours().dim)
        painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def _filter(self) -> None:
        query, why_none = self.query.text(), "Nothing matches"
        found = matching(self._choices, query)
        try:
            found += self._typed(query.strip()) if self._typed else ()
        except EditError as error:
            why_none = sentence(error)
        self.listed = found[:_MAX_LISTED]
        self.list.clear()
        for choice in self.listed:
            item = QTreeWidgetItem(self.list, [printable(choice.title), printable(choice.detail)])
            item.setSizeHint(0, QSize(0, self._row_height))
            item.setToolTip(0, plain_tip(item.text(0)))
            item.setForeground(1, theme.colours().dim)
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.list.setColumnWidth(1, min(self.list.sizeHintForColumn(1) + 8, _WIDTH * 3 // 5))
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        more = len(found) - len(self.listed)
        self._footer.setText(f"{more:,} more: type to narrow the list" if more else "" if found else why_none)
        self._footer.setVisible(bool(self._footer.text()))
        self.list.setVisible(bool(found))
        self.list.setFixedHeight(min(len(found), _ROWS_IN_SIGHT) * self._row_height + 2 * self.list.frameWidth())

    def _take(self) -> None:
        if self.listed and self.isVisible():
            choice = self.listed[max(self.list.currentIndex().row(), 0)]
            # The choice may run a dialog, and the list must outlive its own click.
            self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
            self.close()
            try:
                choice.take()
            finally:
                self.deleteLater()
