"""Opening documents from files, standard input, samples, pasted text and drops."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Final

from protoloupe.containers.registry import notation_of
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import recall_choices
from protoloupe.errors import FileError, FormatError, LimitError, ProtoloupeError
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.files import read_stream
from protoloupe.storage.rope import Rope
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files.loading_tab import Wait
from protoloupe.ui.features.schemas import is_schema_source, yields_schema
from protoloupe.ui.widgets.controls import sentence

SAMPLES: Final = {
    "classifier.onnx": "A small neural network",
    "reviews.tfrecord": "A stream of training records",
    "response.b64": "A gRPC response with no schema",
    "cut-off.onnx": "A download that stopped early",
}
_PASTED: Final = "Pasted"


def open_paths(workspace: Workspace, paths: Sequence[Path], options: Options) -> None:
    """Open files one after another, so that the tabs are in order. Failures share one error bar."""
    waiting, errors, unreadable, wait = list(paths), [], [], Wait(workspace)
    is_following = options.registry is workspace.registry

    def opened(document: Document) -> None:
        if not wait.is_abandoned and not _bring_to_front(workspace, document.file.path if document.file else None):
            workspace.open_document(document, activates=wait.may_take_focus)
            if is_following and workspace.registry is not options.registry:  # schemas arrived meanwhile
                workspace.set_registry(workspace.registry)
        open_next()

    def failed(path: Path, error: ProtoloupeError) -> None:
        errors.append(sentence(error if isinstance(error, FileError) else f"cannot open {path.name}: {error}"))
        bare = Options(options.registry, layers=(), max_unpacked=options.max_unpacked)
        if isinstance(error, FormatError | LimitError) and path.is_file() and options != bare:
            unreadable.append(path)
        buttons = [("Open as plain bytes", partial(workspace.open_paths, unreadable, bare))] if unreadable else []
        workspace.show_bar("error", "\n".join(errors), buttons, is_warning=True)
        open_next()

    def open_next() -> None:
        while waiting and _bring_to_front(workspace, waiting[0]):
            del waiting[0]
        if not waiting or wait.is_abandoned:
            wait.follow(None)
        else:
            path = waiting.pop(0)
            work = partial(read_document, path, options)
            if str(path) == "-":  # read here: a job that waits on a pipe could not be cancelled
                work = partial(Document, read_stream(sys.stdin.buffer), options, "Standard input")
            stopped = partial(wait.follow, None)
            wait.follow(workspace.jobs.start(f"Opening {path.name}", work, opened, partial(failed, path), stopped))

    workspace.hide_bar("error")
    open_next()


def read_document(path: Path, options: Options) -> Document:
    """With what the user chose for this file the last time."""
    if (recalled := recall_choices(path, options)) != options:
        with suppress(FormatError):  # the file is no longer what it was
            return Document.open(path, recalled)
    return Document.open(path, options)


def session_for(workspace: Workspace, path: Path) -> Session | None:
    for session in workspace.sessions:
        file = session.state.file
        with suppress(OSError, RuntimeError):
            if file and file.path.resolve() == path.resolve():
                return session
    return None


def _bring_to_front(workspace: Workspace, path: Path | None) -> bool:
    if session := path and session_for(workspace, path):
        workspace.activate(session)
    return bool(session)


def open_sample(workspace: Workspace, name: str) -> None:
    """Open a bundled sample. It has no file, so that Save asks where to put it."""
    data = (resources.files("protoloupe.resources") / "samples" / name).read_bytes()
    _open_bytes(workspace, data, name, lambda session: None)


def open_pasted(workspace: Workspace, text: str) -> None:
    def say_how(session: Session) -> None:
        state, stack = session.state, session.snapshot.stack
        notes = [layer.note for layer in stack.opened] + [""] * len(stack.layers)
        read = [f"{layer} ({note})" if note else layer for layer, note in zip(stack.layers, notes, strict=False)]
        if read:
            workspace.tell(f"Read as {', then '.join(read)}")
        elif not state.detection.unread_notation:
            problem = "No message was found in the pasted text, so it is shown as its own bytes."
            workspace.hide_bar("type", session)  # no type would help
            workspace.show_bar("pasted", problem, session=session)

    if text.strip():
        _open_bytes(workspace, text.encode(errors="replace"), _PASTED, say_how)
    else:
        workspace.tell("The clipboard holds no text")


def message_to_copy(selection: Node) -> MessageNode | None:
    """The selected message, or the one that holds the selected value. Never the whole document."""
    node: Node | None = selection
    while node and not isinstance(node, MessageNode):
        node = node.parent
    return node if isinstance(node, MessageNode) and node.parent and node.is_present else None


def open_selection(workspace: Workspace, session: Session) -> None:
    """Open a copy of the selected message, with its type and given names, as a document with no file yet."""
    node, options = message_to_copy(session.selection), workspace.options
    assert node
    name = f"{session.state.name} {node.path}"
    depth, given = len(node.number_path), session.snapshot.decoding.overrides
    inside = {path[depth:]: each for path, each in given.items() if path[depth:] and path[:depth] == node.number_path}
    options = replace(options, layers=(), type_name=None, raw=True, overrides=inside)
    chunks: Callable[[], Iterator[bytes]] = node.payload.chunks
    if has_own_names(node.descriptor) and (notation := notation_of(node.snapshot.stack.layers)):
        from protoloupe.document.convert import Conversion

        chunks = Conversion(node, notation).chunks  # its bytes have made-up numbers
        options = replace(options, layers=(notation,), overrides={})
    elif node.descriptor:
        registry = session.snapshot.decoding.registry.including(node.descriptor)
        options = replace(options, registry=registry, type_name=node.descriptor.full_name, raw=False)
    _open_new(workspace, lambda: Document(Rope.from_chunks(chunks()), options, name), name, lambda _: None)


def _open_bytes(workspace: Workspace, data: bytes, name: str, then: Callable[[Session], object]) -> None:
    _open_new(workspace, partial(Document, Rope(data), workspace.options, name), name, then)


def _open_new(workspace: Workspace, work: Callable[[], Document], name: str, then: Callable[[Session], object]) -> None:
    def opened(document: Document) -> None:
        if not wait.is_abandoned:
            session = workspace.open_document(document, activates=wait.may_take_focus)
            wait.follow(None)
            then(session)

    def failed(error: ProtoloupeError) -> None:
        wait.follow(None)
        workspace.show_error(f"cannot open {'the pasted text' if name == _PASTED else name}: {error}")

    workspace.hide_bar("error")
    wait = Wait(workspace)
    wait.follow(workspace.jobs.start(f"Opening {name}", work, opened, failed, partial(wait.follow, None)))


def open_dropped(workspace: Workspace, paths: Sequence[Path]) -> None:
    """A folder is a schema source if it yields a schema, and a document otherwise."""

    def hand_over(schemas: list[Path]) -> None:
        if schemas:
            workspace.schemas_dropped.emit(schemas)
        workspace.open_paths([path for path in paths if path not in schemas])

    def find_schemas() -> list[Path]:
        return [path for path in paths if (yields_schema if path.is_dir() else is_schema_source)(path)]

    if any(map(os.path.isdir, paths)):
        workspace.jobs.start("Looking for schemas", find_schemas, hand_over)
    else:
        hand_over(find_schemas())
