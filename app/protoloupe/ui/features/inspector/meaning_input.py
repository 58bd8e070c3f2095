"""The selected value's meaning: a choice of what it stands for, and the value in that form."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from protoloupe.tree.meanings import Meaning
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.details import meaning_editable
from protoloupe.ui.features.inspector.form.controls import ChoiceList
from protoloupe.ui.features.inspector.labels import ElidedLabel
from protoloupe.ui.features.inspector.value_input import InputMemory, ValueInput
from protoloupe.ui.widgets import layouts


class MeaningInput(QWidget):
    """A drop-down list of the kinds that a value could be, over an editor for the chosen one."""

    kind_chosen = Signal()

    def __init__(self, session: Session, memory: InputMemory, line_height: int) -> None:
        super().__init__()
        self.kinds, self.value = ChoiceList(line_height), ValueInput(session, memory)
        self._memory = memory
        self._node: Node | None = None
        self._meanings: Sequence[Meaning] = ()
        self.kinds.activated.connect(self._choose)
        caption = ElidedLabel("dim")
        caption.setText("Meaning")
        layouts.column(layouts.row(caption, self.kinds, grow=self.kinds), self.value, on=self, spacing=4)

    def present(self, node: Node, meanings: Sequence[Meaning], shown: Meaning | None) -> None:
        self._node, self._meanings = node, meanings
        self.kinds.present("Meaning", [each.title for each in meanings], shown.title if shown else "")
        self.value.present(node, meaning_editable(shown) if shown else None, f"Value as {shown.title}" if shown else "")
        self.setVisible(bool(meanings))

    def _choose(self, position: int) -> None:
        assert self._node
        self._memory.kinds[self._node.number_path] = self._meanings[position - 1].kind if position else None
        self.kind_chosen.emit()
