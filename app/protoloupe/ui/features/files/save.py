"""Saving, and the question before unsaved edits are dropped."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from protoloupe.display import counted
from protoloupe.document.data_loss import Loss, large_loss
from protoloupe.document.document import Document
from protoloupe.errors import FileChangedError, ProtoloupeError
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets import controls

Then = Callable[[], object] | None


def save(workspace: Workspace, session: Session, then: Then = None) -> None:
    """Save a document. `then` runs only once the file is written."""
    if not session.state.file:
        save_as(workspace, session, then)
    else:
        workspace.tab_of(session).after_typing(lambda: _write(workspace, session, None, False, then))


def save_as(workspace: Workspace, session: Session, then: Then = None) -> None:
    workspace.tab_of(session).after_typing(lambda: _choose_and_write(workspace, session, then))


def _choose_and_write(workspace: Workspace, session: Session, then: Then) -> None:
    from protoloupe.ui.features.files.export import offer_conversion

    state = session.state
    name = state.name if "." in state.name else state.name + (".txt" if state.layers else ".binpb")
    own = state.file.path if state.file else None
    if own and own.is_dir():  # the dialog would go into it
        own = own.parent / f"{own.name}-copy"
    path = file_dialogs.choose_target(workspace, "Save As", own or name)
    if path and not offer_conversion(workspace, session, path):
        _write(workspace, session, path, True, then)


def _write(
    workspace: Workspace, session: Session, path: Path | None, overwrite: bool, then: Then, *, may_lose: bool = False
) -> None:
    warnings: list[str] = []

    def work(document: Document) -> Loss | None:
        """Saves, unless the user has yet to agree to a large loss from the document's own file."""
        if not may_lose and (path is None or document.is_own_file(path)) and (loss := large_loss(document)):
            return loss
        document.save(path, overwrite=overwrite)
        warnings.extend(document.save_warnings)
        return None

    def ask_about(loss: Loss) -> None:
        question = f"Saving drops {loss} of {printable(session.state.name)}."
        answer = controls.ask(
            workspace.window, question, "Save As keeps the file as it is.", ["Save As…", "Save Anyway"]
        )
        if session not in workspace.sessions:
            return
        if answer == "Save Anyway":
            _write(workspace, session, path, overwrite, then, may_lose=True)
        elif answer:
            save_as(workspace, session, then)

    def saved(loss: Loss | None) -> None:
        if loss:
            ask_about(loss)
            return
        workspace.tell(f"Saved {session.state.name}")
        if warnings:
            workspace.show_bar("data files", f"Saved, but {'; and '.join(warnings)}.", session=session, is_warning=True)
        if then:
            then()

    def failed(error: ProtoloupeError) -> None:
        file, message = session.state.file, controls.sentence(error)
        if not (isinstance(error, FileChangedError) and file and file.is_readable() and not overwrite):
            can_copy = not file or file.is_readable()
            buttons = [("Save As…", lambda: save_as(workspace, session, then))] if can_copy else []
            workspace.show_bar("error", f"{message}. Your edits are kept.", buttons, session=session, is_warning=True)
            return
        answer = controls.ask(
            workspace.window, message + ".", "Overwriting replaces it with your version.", ["Save As…", "Overwrite"]
        )
        if answer == "Overwrite":
            _write(workspace, session, path, True, then, may_lose=may_lose)
        elif answer:
            save_as(workspace, session, then)

    session.edit("Saving", work, saved, failed)


def when_saved(workspace: Workspace, session: Session, then: Callable[[], object]) -> None:
    """Go on once the edits are saved, or the user gives them up. Edits and saves that are under way come first."""

    def ask(result: None = None) -> None:
        state = session.state
        if QApplication.activeModalWidget():  # the user asked twice while slow work held up the first question
            return
        if not state.is_modified:
            then()
            return
        workspace.activate(session)
        lost = counted(max(len(state.changes), 1), "change")
        question = f"Save {printable(state.name)} before closing it?"
        answer = controls.ask(workspace.window, question, f"Otherwise {lost} will be lost.", ["Save", "Discard"])
        if session not in workspace.sessions:  # keys typed ahead closed it while the question was going away
            return
        if answer == "Save":
            save(workspace, session, then)
        elif answer:
            then()

    def go_on(is_applied: bool) -> None:
        if is_applied or _agrees_to_drop_typing(workspace, session):
            if not is_applied:
                workspace.tab_of(session).discard_view_typing()
            session.edit("Closing", lambda document: None, ask)

    workspace.tab_of(session).commit_typing()
    workspace.tab_of(session).apply_view_typing(go_on)


def _agrees_to_drop_typing(workspace: Workspace, session: Session) -> bool:
    workspace.activate(session)
    question = f"The text that you typed in {printable(session.state.name)} cannot be applied."
    return bool(controls.ask(workspace.window, question, "Closing loses it.", ["Discard the Text"], is_risky=True))


def close_tab(workspace: Workspace, widget: QWidget | None) -> None:
    if tab := workspace.tab_in(widget):
        when_saved(workspace, tab.session, lambda: workspace.remove_tab(tab.widget))
    elif widget:
        workspace.remove_tab(widget)


def when_all_saved(workspace: Workspace, then: Callable[[], object]) -> None:
    """Ask about every unsaved document, then go on. No tab closes before that, so Cancel loses nothing."""
    waiting = workspace.sessions

    def ask_next() -> None:
        while waiting:
            session = waiting.pop(0)
            if session in workspace.sessions:
                tab = workspace.tab_of(session)
                tab.commit_typing()
                if session.is_editing or session.state.is_modified or tab.is_typing:
                    when_saved(workspace, session, ask_next)
                    return
        then()

    ask_next()
