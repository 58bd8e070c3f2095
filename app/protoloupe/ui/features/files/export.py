"""Export: write the document, or one message of it, as binary, text format or JSON, inside any containers."""

from __future__ import annotations

from pathlib import Path
from typing import Final

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout

from protoloupe.containers import registry
from protoloupe.containers.stack import split_layers
from protoloupe.containers.traits import ContainerKind
from protoloupe.display import counted
from protoloupe.document.convert import Converted, Form, convert
from protoloupe.errors import FormatError
from protoloupe.notation.context import TITLES
from protoloupe.storage.saving import write_file
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets import controls

_FORMS: Final[dict[Form, str]] = {"binary": "Binary", "text": "Text format", "json": "JSON"}
_BINARY_SUFFIXES: Final = (".binpb", ".pb")
_LOSSES_LISTED: Final = 8


class ExportDialog(QDialog):
    """The dialog that asks what to export, in which notation, and inside which containers."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        super().__init__(workspace.window)
        self._workspace, self._session = workspace, session
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Export")
        session.closed.connect(self.reject)
        self._nodes: list[Node] = [session.snapshot.root]
        self.scope, self.form, self.wrapping = QComboBox(), QComboBox(), QComboBox(editable=True)
        self.scope.addItem("The whole document")
        if isinstance(node := session.selection, MessageNode) and node.parent and node.is_present:
            self._nodes.append(node)
            self.scope.addItem(f"Only {printable(node.path)[-50:]}")
        self.form.addItems(list(_FORMS.values()))
        offered = [each.name for each in registry.CONTAINERS if each.stands_alone and not each.notation]
        self.wrapping.addItems(["none", *offered, *registry.USUAL_STACKS])
        self.remark = controls.plain_label("Layers are listed outermost first.", dim=True, wrap=True)
        buttons = QDialogButtonBox(self)
        buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self._choose_file)
        buttons.rejected.connect(self.reject)
        layout = QFormLayout(self)
        for title, box in (("&Format", self.form), ("&What", self.scope), ("&Layers", self.wrapping)):
            box.setAccessibleName(title[1:])
            layout.addRow(title, box)
        layout.addRow(self.remark)
        layout.addRow(buttons)
        self.setMinimumWidth(400)
        self.form.setFocus()

    def _choose_file(self) -> None:
        try:
            layers = split_layers(self.wrapping.currentText().strip() or "none")
            for layer in layers:
                registry.traits_of(layer)
        except FormatError as error:
            self.remark.setText(controls.sentence(error))
            return
        workspace, session = self._workspace, self._session
        node, form = self._nodes[self.scope.currentIndex()], list(_FORMS)[self.form.currentIndex()]
        suffix = _suffix(form, layers, is_stream=isinstance(node, StreamNode))
        path = file_dialogs.choose_target(workspace, "Export", Path(session.state.name).stem + suffix)
        if path:
            self.accept()
            export(workspace, session, node, form, layers, path)


def _suffix(form: Form, layers: tuple[str, ...], *, is_stream: bool) -> str:
    """The end of an export's file name, such as `.jsonl.gz`."""
    notations = [each for each in registry.CONTAINERS if each.notation == form and each.suffixes]
    notations.sort(key=lambda each: (each.kind is ContainerKind.FRAMING) != is_stream)
    inner = notations[0].suffixes if notations else _BINARY_SUFFIXES
    outer = map(registry.traits_of, reversed(layers))
    return inner[0] + "".join(each.suffixes[0] for each in outer if each.suffixes and not each.notation)


def _form_of(suffix: str) -> Form | None:
    """The form that a file name's suffix promises."""
    if suffix in _BINARY_SUFFIXES:
        return "binary"
    return next((each.notation for each in registry.CONTAINERS if suffix in each.suffixes), None)


def offer_conversion(workspace: Workspace, session: Session, path: Path) -> bool:
    """Offer an export if a Save As name implies another format. True if the user exported or cancelled."""
    state = session.state
    unread = state.detection.unread_notation
    present: Form = registry.notation_of([unread] if unread else state.layers) or "binary"
    promised = _form_of(path.suffix.lower()) or present
    if promised == present or path.suffix.lower() == Path(state.name).suffix.lower():
        return False
    now, wanted = (TITLES.get(form, form) for form in (present, promised))
    question = f"{printable(path.name)} is a name for {wanted}, but the data is {now}."
    answers = [f"Export as {wanted}", f"Save as {now}"]
    answer = controls.ask(
        workspace.window, question, "An export is a converted copy; this document stays open.", answers
    )
    if answer == answers[0]:
        export(workspace, session, session.snapshot.root, promised, (), path)
    return answer != answers[1]


def export(workspace: Workspace, session: Session, node: Node, form: Form, layers: tuple[str, ...], path: Path) -> None:
    def write(converted: Converted) -> None:
        if losses := converted.losses:
            listed = [printable(loss)[:200] for loss in losses[:_LOSSES_LISTED]]
            listed += ["…"] if len(losses) > _LOSSES_LISTED else []
            question = f"The export would lack {counted(len(losses), 'thing')}:"
            if not controls.ask(workspace.window, question, "\n".join(listed), ["Export Anyway"]):
                return
        session.jobs.start(
            "Exporting",
            lambda: write_file(path, converted.data.chunks("Exporting")),
            lambda nothing: workspace.tell(f"Exported {path.name}"),
        )

    session.jobs.start("Converting", lambda: convert(node, form, layers), write)
