"""What the panes for sizes, tensors and tables share: they work in jobs, follow edits while in sight, and say so."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHideEvent, QPalette, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from protoloupe.editing.editor import Event
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.latest_jobs import LatestJobs
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import ViewWidget
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import Heading, button, plain_label, sentence

T = TypeVar("T")


class FollowingPane(ViewWidget):
    """The base of panes that compute their content in jobs, and again after each edit.

    A subclass fills `top_row` after the heading, adds its content to `column`, and draws itself in `refresh`.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.heading = Heading()
        self._is_warning = False
        self.notice = plain_label(wrap=True)
        self.notice.hide()
        self._again = button("Try Again", self._try_again)
        self._again.hide()
        self.top_row = QHBoxLayout()
        self.top_row.addWidget(self.heading, 1)
        self.top_row.addWidget(self._again)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(6, 4, 6, 4)
        self.column.setSpacing(4)
        self.column.addLayout(self.top_row)
        self.column.addWidget(self.notice)
        self._is_stale = False
        self._latest = LatestJobs(session.jobs, self)
        session.changed.connect(self._on_changed)

    def refresh(self) -> None:
        raise NotImplementedError

    def run_latest(self, label: str, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Later work with the same label cancels this, and so does closing the pane."""
        self._latest.run(label, label, work, then, self.fail, lambda: self._on_cancelled(label))

    def start_latest(self, label: str, work: Callable[[], T], then: Callable[[T], object]) -> Job | None:
        """The same, for work that is never quick enough to try on the UI thread first."""
        return self._latest.run(label, label, work, then, self.fail, lambda: self._on_cancelled(label), inline=False)

    def drop(self, label: str) -> None:
        self._latest.drop(label)

    def fail(self, error: object) -> None:
        self.warn(error)

    def warn(self, error: object) -> None:
        self.say(sentence(error), is_warning=True)

    def say(self, text: str = "", is_warning: bool = False) -> None:
        self._is_warning = is_warning
        self._recolour()
        self.notice.setText(text)
        self.notice.setVisible(bool(text))
        self._again.hide()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._is_stale = False
            self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """Work for a view that the user has left stops, and starts again on return."""
        if self._latest.is_busy and not event.spontaneous():
            self._latest.drop_all()
            self._is_stale = True

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._recolour()

    def _recolour(self) -> None:
        palette, colours = QPalette(), theme.colours()
        palette.setColor(QPalette.ColorRole.WindowText, colours.damage if self._is_warning else colours.dim)
        self.notice.setPalette(palette)

    def _on_changed(self, event: Event) -> None:
        self._is_stale = not self.isVisible()
        if self.isVisible():
            self.refresh()

    def _on_cancelled(self, label: str) -> None:
        self.say(f"{label}: cancelled.")
        self._again.show()

    def _try_again(self) -> None:
        self.say()
        self.refresh()
