"""The pane of problems: what Google's runtime would refuse in the document, and what is broken in a model."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Final

from PySide6.QtCore import QTimer, Signal

from protoloupe.containers.protocols import Problem
from protoloupe.display import counted
from protoloupe.editing.validation import find_problems, kind_of
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets.controls import sentence
from protoloupe.ui.widgets.text_list import TextList

MAX_LISTED: Final = 1000
_DELAY_MS: Final = 150


class ProblemsPane(TextList):
    """The list of a document's validation problems, refreshed by a job shortly after each change."""

    checked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__("Problems", {"Kind": 14, "Offset": 11, "Field": 24, "Problem": 40}, "Checking…")
        self._session = session
        self.problems: list[Problem] = []
        self.is_checked = False
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._check)
        self._timer.start()
        self.chosen.connect(self._go_to)
        session.changed.connect(self._on_changed)
        session.following_changed.connect(self._on_changed)

    @property
    def summary(self) -> str:
        more = " or more" if len(self.problems) == MAX_LISTED else ""
        return counted(len(self.problems), "problem") + more if self.problems else ""

    def go_to_next(self) -> None:
        if self.problems:
            row = (self.row + 1) % len(self.problems)
            self.selectRow(row)
            self._go_to(row)
        else:
            self._session.status_message.emit(self.when_empty)

    def _go_to(self, row: int) -> None:
        self._session.select(self.problems[row].path, lambda error: None)
        self._session.status_message.emit(sentence(self.problems[row].message))

    def _on_changed(self) -> None:
        self._session.reads.drop(self)
        self.is_checked = False
        self._timer.start()

    def _check(self) -> None:
        snapshot, is_unread = self._session.snapshot, bool(self._session.state.detection.unread_notation)

        def show(problems: list[Problem], when_empty: str = "No problems") -> None:
            self.problems, self.when_empty, self.is_checked = problems, when_empty, True
            self.show_rows([_texts(problem) for problem in problems])
            self.checked.emit()

        def fail(error: ProtoloupeError) -> None:
            show([Problem(str(error), is_damage=False)])

        if self._session.is_following:  # each new record would have the whole file read again
            show([], "The file is checked once you stop following it")
            return
        job = self._session.read(
            self,
            "Checking",
            lambda: snapshot.stack.problems if is_unread else list(islice(_problems_in(snapshot), MAX_LISTED)),
            show,
            fail,
            lambda: show([], "The check was cancelled"),
            inline=False,
        )
        if job:
            job.is_routine = True


def _problems_in(snapshot: Snapshot) -> Iterator[Problem]:
    from protoloupe.analysis.models.loading import may_be_model  # not at the launch

    yield from find_problems(snapshot)
    if snapshot.decoding.verdict.is_recognised and may_be_model(snapshot):
        from protoloupe.analysis.models.model_check import find_model_problems

        yield from find_model_problems(snapshot)


def _texts(problem: Problem) -> tuple[str, ...]:
    from protoloupe.editing.strict_check import Mismatch  # not at the launch

    kind = "mismatch" if isinstance(problem, Mismatch) else kind_of(problem)
    offset = "" if problem.offset is None else f"{problem.offset:#x}"
    return kind, offset, problem.path, sentence(problem.message)
