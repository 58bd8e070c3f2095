"""The Edit menu: undo, and changes to the selected field."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtGui import QKeySequence

from protoloupe.containers.protocols import RecordChange
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.editing.history import Transaction
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import FieldList, ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.ui.core.action import Action, Keys, on_session, selection_is
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.edit.insert import choose_addition, nearest_message
from protoloupe.ui.features.text import edit_in_dialog
from protoloupe.ui.features.tree import row_text
from protoloupe.ui.widgets.controls import sentence

Key = QKeySequence.StandardKey


def change(workspace: Workspace, session: Session, label: str, work: Callable[[Document], str]) -> None:
    """Make an edit and select the path that it gives."""
    session.edit(label, work, lambda path: session.select(path, lambda error: None))
    workspace.tab_of(session).hold_input()


def _step(workspace: Workspace, session: Session, verb: str, work: Callable[[Document], Transaction | None]) -> None:
    workspace.tab_of(session).cancel_typing()
    session.edit(verb, work, lambda step: workspace.tell(f"{verb}: {step.label}" if step else ""))
    workspace.tab_of(session).hold_input()


def _edit_value(workspace: Workspace, session: Session) -> None:
    node = session.selection
    if isinstance(node, MessageNode) and row_text(node) is None:
        _edit_as_text(workspace, session)
    else:
        workspace.tab_of(session).tree.edit_value()


def _edit_as_text(workspace: Workspace, session: Session) -> None:
    def edit(is_applied: bool) -> None:
        if is_applied and (message := nearest_message(session.selection)):
            edit_in_dialog(workspace, session, message)

    workspace.tab_of(session).apply_view_typing(edit)


def delete(workspace: Workspace, session: Session) -> None:
    node = session.selection
    successor = _path_after_deleting(node)

    def work(document: Document) -> str:
        document.delete(node)
        return successor

    change(workspace, session, "Deleting", work)


def _path_after_deleting(node: Node) -> str:
    """The path, once the node is deleted, of its next neighbour; else of the one before, else of its parent."""
    parent, span = node.parent, node.span
    assert parent and span
    at, rows = parent.row_at(span.start), parent.rows()
    if at is None or len(rows) == 1:
        return (parent.parent if isinstance(parent, FieldList) and parent.parent else parent).path
    if isinstance(parent, ListNode) and not node.entry and at + 1 < len(rows):
        return node.path
    return rows[at + 1 if at + 1 < len(rows) else at - 1].path


def _change_many(workspace: Workspace, session: Session) -> None:
    def ask(is_applied: bool) -> None:
        from protoloupe.ui.features.edit.many_values import ManyValuesDialog

        if is_applied:
            ManyValuesDialog(session, workspace.window).open()

    workspace.tab_of(session).apply_view_typing(ask)


def _duplicate(workspace: Workspace, session: Session) -> None:
    node = session.selection
    change(workspace, session, "Duplicating", lambda document: document.duplicate(node))


def _move(workspace: Workspace, session: Session, by: int) -> None:
    def tell(error: ProtoloupeError) -> None:
        workspace.tell(sentence(error))

    node = session.selection
    session.edit("Moving", lambda document: document.move(node, by), session.select, tell)
    workspace.tab_of(session).hold_input()


def _repair(workspace: Workspace, session: Session) -> None:
    def report(lines: list[str]) -> None:
        if not lines:
            workspace.tell("There is nothing to repair")
            return
        text = "\n".join([f"Repaired {counted(len(lines), 'problem')}. The file changes when you save.", *lines[:3]])
        buttons = [("Undo", lambda: workspace.run_action("edit.undo"))]
        workspace.show_bar("error", text, buttons, session=session)

    session.edit("Repairing", Document.repair, report)


def _is_stored(node: Node) -> bool:
    return bool(node.parent and node.span)


def _is_element(node: Node) -> bool:
    is_listed = isinstance(node.parent, ListNode) or bool(
        node.containing_message and (not node.field or node.field.is_repeated)
    )
    return is_listed and node.row_occurrence is not None and not isinstance(node, DamageNode)


def _is_recognised(node: Node) -> bool:
    return node.snapshot.decoding.verdict.is_recognised


def field_action(
    name: str,
    section: int,
    title: str,
    run: Callable[[Workspace, Session], object],
    keys: Keys,
    test: Callable[[Node], object],
    needs_tree_focus: bool = True,
    makes: RecordChange | None = None,
) -> Action:
    """`makes` is the change that it makes when a record of a stream is selected."""
    action = Action(
        f"edit.{name}", "Edit", section, title, on_session(run), keys, selection_is(test), None, True, needs_tree_focus
    )
    return action._replace(suits_context=selection_is(lambda node: _stream_permits(node, makes))) if makes else action


def _stream_permits(node: Node, change: RecordChange) -> bool:
    stream = node.snapshot.root
    change = change if node.parent is stream else RecordChange.CONTENT
    return not isinstance(stream, StreamNode) or stream.framing.permits(change)


ACTIONS: Final = (
    Action(
        "edit.undo",
        "Edit",
        0,
        "&Undo",
        on_session(lambda workspace, session: _step(workspace, session, "Undo", Document.undo)),
        (Key.Undo,),
        lambda workspace: bool(workspace.session and workspace.session.state.last_done),
    ),
    Action(
        "edit.redo",
        "Edit",
        0,
        "&Redo",
        on_session(lambda workspace, session: _step(workspace, session, "Redo", Document.redo)),
        ("Ctrl+Shift+Z", Key.Redo),
        lambda workspace: bool(workspace.session and workspace.session.state.can_redo),
    ),
    field_action(
        "value", 2, "Edit &Value", _edit_value, ("F2",), lambda node: isinstance(node, ScalarNode | MessageNode), False
    ),
    field_action("text", 2, "Edit as Te&xt or JSON…", _edit_as_text, ("Ctrl+E",), nearest_message, False),
    field_action(
        "key",
        2,
        "Rename &Key",
        lambda workspace, session: workspace.tab_of(session).tree.edit_key(),
        ("Shift+F2",),
        lambda node: node.entry and node.row_occurrence,
    ),
    field_action("many", 2, "Change Man&y Values…", _change_many, (), lambda node: True, False),
    field_action("insert", 4, "&Add Field or Element…", choose_addition, ("Insert", "Ctrl+I"), lambda node: True),
    field_action("delete", 4, "&Delete", delete, ("Del", "Ctrl+Backspace"), _is_stored, makes=RecordChange.REMOVE),
    field_action("duplicate", 4, "Dupl&icate", _duplicate, ("Ctrl+D",), _is_element, makes=RecordChange.ADD),
    field_action("up", 4, "&Move Up", partial(_move, by=-1), ("Alt+Up",), _is_element, makes=RecordChange.MOVE),
    field_action("down", 4, "Move Do&wn", partial(_move, by=1), ("Alt+Down",), _is_element, makes=RecordChange.MOVE),
    Action("tools.repair", "Tools", 80, "&Repair", on_session(_repair), (), selection_is(_is_recognised)),
)
