"""The status bar: problems, the selection, unsaved changes, a passing line, and the progress of jobs."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from protoloupe.display import format_size
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import CANCELS_WORK
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.shell.document_tab import full_tab
from protoloupe.ui.widgets.controls import plain_label, tool_button

_LINE_MS: Final = 8000
_QUIET_MS: Final = 250  # a job that ends sooner is not worth a flicker


class StatusBar(QStatusBar):
    """The window's status bar."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self.facts, self.line, self.activity = plain_label(dim=True), plain_label(), plain_label()
        self.facts.setIndent(8)
        self.facts.setMinimumWidth(1)
        self.line.setIndent(16)
        self.line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setAccessibleName("Progress")
        self.progress.setFixedSize(140, 10)
        self.cancel = tool_button("Cancel", "Cancel the running work", workspace.cancel_jobs, self)
        self.cancel.setAutoRaise(False)
        self.cancel.setProperty(CANCELS_WORK, True)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 5)
        self.addWidget(self.facts)
        self.addWidget(self.line, 1)
        for widget in (self.activity, self.progress, self.cancel):
            self.addPermanentWidget(widget)
        self._line_timer = QTimer(self, singleShot=True, interval=_LINE_MS)
        self._line_timer.timeout.connect(self.line.clear)
        self._busy_timer = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._busy_timer.timeout.connect(self._show_jobs)
        workspace.status_message.connect(self._tell)
        workspace.state_changed.connect(self._show_facts)
        workspace.current_changed.connect(self.line.clear)
        workspace.session_opened.connect(self._watch)
        workspace.jobs.changed.connect(self._on_jobs_changed)
        workspace.current_changed.connect(self._on_jobs_changed)
        self._show_jobs()

    def _watch(self, session: Session) -> None:
        session.jobs.changed.connect(self._on_jobs_changed)
        session.changed.connect(self.line.clear)
        full_tab(self._workspace, session).problems.checked.connect(self._show_facts)

    def _tell(self, text: str) -> None:
        self.line.setText(printable(text))
        self._line_timer.start()

    def _show_facts(self) -> None:
        session = self._workspace.session
        if not session:
            self.facts.clear()
            return
        tab, node = full_tab(self._workspace, session), session.selection
        span = node.span
        place = f"{span.start:#x}–{span.end - 1:#x} ({format_size(node.size)})" if span and span.size else ""
        path = self.fontMetrics().elidedText(printable(node.path), Qt.TextElideMode.ElideLeft, self.width() // 3)
        self.facts.setText("   |   ".join(filter(None, (tab.problems.summary, path, place, tab.changes.summary))))

    def _on_jobs_changed(self) -> None:
        if self.cancel.isVisible() or not self._workspace.running_jobs:
            self._busy_timer.stop()
            self._show_jobs()
        elif not self._busy_timer.isActive():
            self._busy_timer.start()

    def _show_jobs(self) -> None:
        job = min(reversed(self._workspace.running_jobs), key=lambda each: each.is_routine, default=None)
        for widget in (self.activity, self.progress, self.cancel):
            widget.setVisible(job is not None)
        if job:
            self.activity.setText(printable(job.label) + "…")
            self.progress.setRange(0, 0 if job.fraction is None else 1000)
            self.progress.setValue(round((job.fraction or 0) * 1000))
