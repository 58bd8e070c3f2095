"""The source of the selected module of a TorchScript model, under its graph."""

from __future__ import annotations

from typing import Final

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from protoloupe.analysis.models.network import GraphNode, Model
from protoloupe.display import format_size
from protoloupe.errors import FileError
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable, printable_lines
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import plain_label

_MAX_SHOWN: Final = 1 << 20


def source_member(model: Model, selection: Node) -> str:
    """That of the nearest module that has one: a traced model keeps all its code in the outermost."""
    around: Node | None = selection
    while around:
        if isinstance(part := model.part_at(around), GraphNode) and part.source:
            return part.source
        around = around.parent
    return model.main.nodes[0].source


def read_source(snapshot: Snapshot, member: str) -> tuple[str, str]:
    """A caption, and the text of a member of the model's archive. It may have to be inflated, so use a job."""
    if not member:
        return "Select a module that has a source to see it here.", ""
    try:
        data = snapshot.decoding.data_files.open(member)
    except FileError as error:
        return f"{member} {error}.", ""
    cut = f" (the first {format_size(_MAX_SHOWN)})" if data.size > _MAX_SHOWN else ""
    return member + cut, data.read(0, min(data.size, _MAX_SHOWN)).decode(errors="replace")


class SourcePane(QWidget):
    """A caption over read-only text."""

    def __init__(self) -> None:
        super().__init__()
        self.caption = plain_label(dim=True, wrap=True)
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setAccessibleName("Source of the module")
        self.text.setFont(theme.monospace())
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        layouts.column(self.caption, self.text, on=self, grow=self.text, spacing=2)

    def present(self, caption: str, text: str) -> None:
        self.caption.setText(printable(caption))
        if (shown := printable_lines(text)) != self.text.toPlainText():
            self.text.setPlainText(shown)
