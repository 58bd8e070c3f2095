"""Copy and paste. A copied field is on the clipboard twice: as its exact bytes, and as text for other programs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Final

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication, QKeySequence

from protoloupe.containers import registry
from protoloupe.containers.protocols import RecordChange
from protoloupe.display import counted, format_size
from protoloupe.editing import clipboard
from protoloupe.editing.set_from_text import Syntax, message_text, payload_chunks, value_text
from protoloupe.errors import EditError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import FieldList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.ui.core.action import Action, always, on_session
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.edit import actions

Key = QKeySequence.StandardKey
MAX_COPIED: Final = 64 << 20
_MAX_COPIED_AS_TEXT: Final = 1 << 20  # a larger message is copied as bytes only, since spelling it takes seconds


def _check_size(size: int) -> None:
    if size > MAX_COPIED:
        raise LimitError(f"the clipboard takes at most 64 MiB, and this is {format_size(size)}: use Export")


def _text(pieces: Iterable[str]) -> str:
    return "".join(pieces).encode(errors="replace").decode()


def _copy(workspace: Workspace, session: Session, then: Callable[[], object] | None = None) -> None:
    node = session.selection

    def work() -> tuple[bytes, str]:
        _check_size(node.size)
        has_text = isinstance(node, ScalarNode) or node.size <= _MAX_COPIED_AS_TEXT
        return clipboard.copy(node).to_bytes(), _text(value_text(node)) if has_text else node.path

    def put(copied: tuple[bytes, str]) -> None:
        content = QMimeData()
        content.setData(clipboard.MIME_TYPE, copied[0])
        content.setText(copied[1])
        QGuiApplication.clipboard().setMimeData(content)
        workspace.tell(f"Copied {node.path or 'the message'}")
        if then and session.selection is node:
            then()

    session.read("copy", "Copying", work, put)
    hold_input(session, lambda: session.reads.is_running("copy"))  # Paste may be next


def _cut(workspace: Workspace, session: Session) -> None:
    _copy(workspace, session, partial(actions.delete, workspace, session))


def _paste(workspace: Workspace) -> None:
    """A field goes in the selection, text replaces a simple value, and otherwise it opens as a document."""
    session, content = workspace.session, QGuiApplication.clipboard().mimeData()
    if not session or not content or content.hasUrls():
        workspace.run_action("file.paste")
        return
    node, text = session.selection, content.text()
    if content.hasFormat(clipboard.MIME_TYPE):
        clip = Rope(bytes(content.data(clipboard.MIME_TYPE).data()))
        actions.change(workspace, session, "Pasting", lambda document: document.paste(node, clip))
    elif isinstance(node, ScalarNode) and text:
        actions.change(workspace, session, "Pasting", lambda document: document.set(node, text))
    else:
        workspace.run_action("file.paste")


def _put_text(workspace: Workspace, text: str, line: str) -> None:
    QGuiApplication.clipboard().setText(text)
    workspace.tell(line)


def _copy_path(workspace: Workspace, session: Session) -> None:
    _put_text(workspace, session.selection.path, "Copied the path")


def _as_notation(syntax: Syntax, node: Node) -> tuple[str, str]:
    assert isinstance(node, MessageNode)
    losses: list[str] = []
    text = _text(message_text(node, syntax, losses if syntax == "json" else None))
    lost = f", without {counted(len(losses), 'value')} that it cannot hold: {losses[0]}" if losses else ""
    return text, f"Copied as {'JSON' if syntax == 'json' else 'text format'}{lost}"


def _as_base64(node: Node) -> tuple[str, str]:
    import base64

    return base64.b64encode(b"".join(payload_chunks(node))).decode(), "Copied as base64"


def _as_hex(node: Node) -> tuple[str, str]:
    return b"".join(payload_chunks(node)).hex(), "Copied as hex"


def _copy_as(name: str, title: str, spell: Callable[[Node], tuple[str, str]], test: Callable[[Node], bool]) -> Action:
    """`spell` gives the text for the clipboard, and a line for the status bar."""

    def copy(workspace: Workspace, session: Session) -> None:
        def work() -> tuple[str, str]:
            node = paths.resolve(root, path) if selection.snapshot is not root.snapshot else selection
            _check_size(node.size)
            if not test(node):
                raise EditError(f"{path} no longer holds a value to copy")
            return spell(node)

        selection, root, path = session.selection, session.snapshot.root, session.selection.path
        session.read("copy", "Copying", work, lambda copied: _put_text(workspace, *copied))

    def run(workspace: Workspace, session: Session) -> None:
        workspace.tab_of(session).after_typing(partial(copy, workspace, session))

    return actions.field_action(f"copy_{name}", 8, title, run, (), test)._replace(menu="Edit/Copy As")


def _copy_document(workspace: Workspace, session: Session) -> None:
    """Copy the whole document: in its own form if that is text, else as base64."""
    document = session.document

    def work() -> tuple[str, str]:
        import base64

        import webencodings

        data = document.to_rope()
        _check_size(data.size)
        form = (*document.layers, document.detection.unread_notation or "")[0].partition(":")[0]
        if form and registry.traits_of(form).is_text:
            return webencodings.decode(data.read(), "utf-8")[0], f"Copied the document as {form}"
        return base64.b64encode(data.read()).decode(), "Copied the document as base64"

    def copy() -> None:
        session.edit("Copying", lambda document: work(), lambda copied: _put_text(workspace, *copied))
        session.hold_input()

    workspace.tab_of(session).after_typing(copy)


def _has_value(node: Node) -> bool:
    return node.span is not None and not isinstance(node, DamageNode)


def _has_payload(node: Node) -> bool:
    return _has_value(node) and not isinstance(node, FieldList)


def _is_message(node: Node) -> bool:
    return isinstance(node, MessageNode) and node.is_present


ACTIONS: Final = (
    actions.field_action(
        "cut", 6, "Cu&t", _cut, (Key.Cut,), lambda node: node.parent and _has_value(node), makes=RecordChange.REMOVE
    ),
    actions.field_action("copy", 6, "&Copy", _copy, (Key.Copy,), _has_value),
    Action("edit.paste", "Edit", 6, "&Paste", _paste, (Key.Paste,), always, in_context_menu=True),
    actions.field_action("copy_path", 8, "Copy Pat&h", _copy_path, ("Ctrl+Shift+C",), lambda node: node.parent, False),
    _copy_as("json", "Copy as &JSON", partial(_as_notation, "json"), _is_message),
    _copy_as("text", "Copy as Text F&ormat", partial(_as_notation, "text"), _is_message),
    _copy_as("base64", "Copy as &Base64", _as_base64, _has_payload),
    _copy_as("hex", "Copy as H&ex", _as_hex, _has_payload),
    Action("edit.copy_document", "Edit", 8, "Copy Document", on_session(_copy_document), ("Ctrl+Alt+C",)),
)
