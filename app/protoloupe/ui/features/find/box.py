"""The Find box of a document's top row. What it finds goes to the pane, which is made on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit
from shiboken6 import isValid

from protoloupe.ui.core.session import Session

if TYPE_CHECKING:
    from protoloupe.ui.core.workspace import Workspace
    from protoloupe.ui.features.find.pane import FindPane


class FindBox(QLineEdit):
    """The search box of a document's top row. It creates the results pane on first use."""

    def __init__(self, session: Session, workspace: Workspace) -> None:
        super().__init__(placeholderText="Find…")
        self.textChanged.connect(lambda: self.setClearButtonEnabled(True))  # its icon loads Qt's image plugins
        self._session, self._workspace = session, workspace
        self._pane: FindPane | None = None
        self.setAccessibleName("Find")
        self.setToolTip("Text, a number or an enum name. Enter goes to the next match, Shift+Enter to the previous.")
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 12)
        self.setMaximumWidth(self.fontMetrics().averageCharWidth() * 34)

    def pane(self) -> FindPane:
        from protoloupe.ui.features.find.pane import FindPane

        if not (self._pane and isValid(self._pane) and self._pane.isVisible()):  # else it keeps the height that it has
            tab = self._workspace.tab_of(self._session)
            self._pane = tab.show_pane("find.results", "Find", lambda _: FindPane(tab, self))
        return self._pane

    def begin(self) -> None:
        self.setFocus()
        self.selectAll()

    def step(self, by: int) -> None:
        if self.text():
            self.pane().step(by)
        else:
            self.pane()
            self.begin()

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        """While replacing, Tab goes on to the replacement."""
        if is_forward and self._pane and isValid(self._pane) and self._pane.replacement.isVisible():
            self._pane.replacement.setFocus(Qt.FocusReason.TabFocusReason)
            return True
        return super().focusNextPrevChild(is_forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.pane().step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
            self.setFocus()
        elif event.key() == Qt.Key.Key_Escape:
            self._workspace.activate(self._session)
        else:
            super().keyPressEvent(event)


def find_box(workspace: Workspace) -> FindBox:
    """That of the current document."""
    assert workspace.tab
    return workspace.tab.top_row_widget("find", lambda session: FindBox(session, workspace))
