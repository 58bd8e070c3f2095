"""Waiting for files to open. Keys meant for such a file must not reach the document that was in front."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import Input, hold_input, is_key
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.controls import plain_label

_QUIET_MS: Final = 250  # a file that opens sooner is not worth a tab to wait in
_LEAVING_KEYS: Final = ("Ctrl+W", "Ctrl+Q", "Ctrl+Tab", "Ctrl+Shift+Backtab", "Ctrl+PgUp", "Ctrl+PgDown")


class Wait:
    """One request to open files, which are read one after another. Input is held until the user turns elsewhere."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._job: Job | None = None
        self._tab: QWidget | None = None
        self._has_user_left = False
        self.is_abandoned = False

    @property
    def may_take_focus(self) -> bool:
        """Not once the user has gone to another tab, and may be typing there."""
        if self._tab:
            self._has_user_left = self._workspace.tabs.currentWidget() is not self._tab
        return not self._has_user_left

    def follow(self, job: Job | None) -> None:
        """The next file's job, or None at the end."""
        self._job = job
        tab, self._tab = self._tab, None
        if tab:
            self._workspace.remove_tab(tab)
        if job and not self._has_user_left:
            QTimer.singleShot(_QUIET_MS, self._workspace, lambda: self._show_tab(job))
            hold_input(self._workspace, lambda: self._is_running(job) and self.may_take_focus, None, self._is_leaving)

    def _is_running(self, job: Job) -> bool:
        return job is self._job and job in self._workspace.jobs.running

    def _is_leaving(self, event: Input) -> bool:
        if QApplication.activeModalWidget():  # a file from another launch does not hold up a dialog
            return True
        return bool(self._tab) and (isinstance(event, QMouseEvent) or is_key(event, *_LEAVING_KEYS))

    def _show_tab(self, job: Job) -> None:
        if self._is_running(job):
            title = printable(job.label) + "…"
            self._tab = WaitingTab(title, self._abandon)
            self._workspace.open_tab(self._tab, title)

    def _abandon(self) -> None:
        if self._tab and self._job:  # else it is being closed from here
            self._job.cancel()
            self._tab, self._job, self.is_abandoned = None, None, True


class WaitingTab(QWidget):
    """The tab that stands in for a file that is slow to open."""

    def __init__(self, text: str, on_close: Callable[[], object]) -> None:
        super().__init__()
        self._on_close = on_close
        self.setAccessibleName(text)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        QVBoxLayout(self).addWidget(plain_label(text, dim=True), alignment=Qt.AlignmentFlag.AlignCenter)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._on_close()
