"""A tab's toolbar: buttons for commands of the menus, and one for each view."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence, QPaintEvent, QPalette
from PySide6.QtWidgets import QFrame, QWidget

from protoloupe.ui.core.view import View
from protoloupe.ui.shell.action_registry import VIEWS
from protoloupe.ui.shell.document_tab import DocumentTab
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import plain_tip
from protoloupe.ui.widgets.icons import IconButton

# Action ids, with their icons.
_GROUPS: Final = (
    {"file.open": "open", "file.save": "save"},
    {"edit.undo": "undo", "edit.redo": "redo"},
    {"go.back": "back", "go.forward": "forward"},
)
_SWITCHES: Final = {
    "file.follow": "follow",
    "view.beside": "beside",
    "view.bottom_pane": "bottom-pane",
    "view.field_editor": "field-editor",
}
_FIND_GIVES: Final = 40  # pixels that the Find box can do without
_SETTLE_MS: Final = 60  # a held arrow key does not ask every view about every row


class Toolbar(QWidget):
    """The buttons at the start of a tab's top row, and the switches at the end of its breadcrumb's row."""

    def __init__(self, tab: DocumentTab, actions: Mapping[str, QAction]) -> None:
        super().__init__(tab)
        self._tab, self._actions = tab, actions
        self.buttons: dict[str, IconButton] = {}  # by action id
        self.setAccessibleName("Toolbar")
        row = layouts.row(on=self, spacing=1)
        self._commands = QWidget()
        commands = layouts.row(on=self._commands, spacing=1)
        for group in _GROUPS:
            for action_id, icon in group.items():
                commands.addWidget(self._button(action_id, icon))
            commands.addWidget(_separator())
        row.addWidget(self._commands)
        self._views = {view: self._button(f"view.{view.key}", view.icon, view.title) for view in VIEWS}
        for button in self._views.values():
            row.addWidget(button)
        row.addWidget(_separator())
        tab.header.row.insertWidget(0, self)
        for action_id, icon in _SWITCHES.items():
            tab.path_row.addWidget(self._button(action_id, icon))
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._show_what_applies)
        self._is_stale = True
        tab.session.selected.connect(self._invalidate)
        tab.arranged.connect(self._invalidate)
        tab.header.installEventFilter(self)
        self.refresh()

    def refresh(self) -> None:
        """Follow the actions, which are about the current tab."""
        for action_id, button in self.buttons.items():
            action = self._actions[action_id]
            button.setChecked(action.isChecked())
            if button not in self._views.values():
                button.setEnabled(action.isEnabled())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Only a toolbar in sight asks the views, and the first frame does not wait for their code."""
        if self._is_stale:
            self._is_stale = False
            self._timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit()
        return False

    def _invalidate(self) -> None:
        if self.isVisible() and not self._is_stale:
            self._timer.start()
        else:
            self._is_stale = True

    def _button(self, action_id: str, icon: str, name: str = "") -> IconButton:
        action = self._actions[action_id]
        button = self.buttons[action_id] = IconButton(icon, name or action.iconText().rstrip("…"), action.trigger)
        button.setCheckable(action.isCheckable())
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setToolTip(self._tip(action_id))
        return button

    def _tip(self, action_id: str) -> str:
        keys = self._actions[action_id].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        return self.buttons[action_id].accessibleName() + (f" ({keys})" if keys else "")

    def _show_what_applies(self) -> None:
        for view, button in self._views.items():
            self._offer(view, button, self._tab.views.reason_against(view, self._tab.session.selection))

    def _offer(self, view: View, button: IconButton, why_not: str) -> None:
        button.setEnabled(not why_not)
        button.setToolTip(plain_tip(why_not) or self._tip(f"view.{view.key}"))
        button.setAccessibleDescription(why_not)

    def _fit(self) -> None:
        """In a narrow window the views lose their names, and then the commands go, which the menus have too."""
        header, buttons = self._tab.header, list(self._views.values())
        labels, commands = sum(each.label_width for each in buttons), self._commands.sizeHint().width() + 1
        spare = header.width() - header.sizeHint().width() + _FIND_GIVES
        spare += (labels if buttons[0].has_label else 0) + (0 if self._commands.isHidden() else commands)
        self._commands.setVisible(spare >= commands)
        if (has_labels := spare >= commands + labels) != buttons[0].has_label:
            for button in buttons:
                button.show_label(has_labels)


def _separator() -> QFrame:
    line = QFrame(frameShape=QFrame.Shape.VLine, frameShadow=QFrame.Shadow.Plain)
    line.setForegroundRole(QPalette.ColorRole.Mid)
    line.setFixedSize(11, 18)
    return line
