"""The field editor's list of interpretations of a field's bytes, with Read As and Reset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import FieldOverride
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.interpretations import Interpretation, overridable_field, override_of
from protoloupe.ui.features.inspector.labels import ElidedLabel, heading
from protoloupe.ui.features.reading import change_reading, takes_reading
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, literal
from protoloupe.wire import codec


class InterpretationList(QWidget):
    """A radio button for each way to interpret the selected field's bytes, beside the value that it gives."""

    def __init__(self, session: Session, ask_for_another: Callable[[], object]) -> None:
        super().__init__()
        self.rows: list[tuple[QRadioButton, ElidedLabel]] = []
        self.other = button("Read as…", ask_for_another)
        self.other.setToolTip("Choose any type, or layers such as base64, gzip")
        self.reset = button("Reset", partial(self._choose, FieldOverride()))
        self.reset.setToolTip("Go back to the schema's type, or to the guess")
        self._session = session
        self._node: Node | None = None
        self._interpretations: Sequence[Interpretation] = ()
        self._heading = heading("Readings")
        self._group = QButtonGroup(self)
        self._group.idClicked.connect(lambda position: self._choose(self._interpretations[position].reading))
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        layouts.column(self._heading, self._grid, layouts.row(self.other, self.reset, layouts.STRETCH), on=self)

    def present(self, selected: Node, interpretations: Sequence[Interpretation]) -> None:
        self._node = overridable_field(selected)
        self._interpretations = interpretations if len(interpretations) > 1 else ()
        self.setVisible(bool(interpretations) and selected.wire_type != codec.START_GROUP)
        self._heading.setVisible(bool(self._interpretations))
        while len(self.rows) < len(self._interpretations):
            self._add_row()
        for position, (option, value) in enumerate(self.rows):
            for widget in (option, value):
                widget.setVisible(position < len(self._interpretations))
        for (option, value), choice in zip(self.rows, self._interpretations, strict=False):
            option.setText(literal(choice.title[:28]))
            option.setAccessibleDescription(choice.value)
            option.setChecked(choice.is_current)
            value.set_text(choice.value)
        self.other.setVisible(takes_reading(selected))
        given = override_of(selected.snapshot, selected)
        self.reset.setVisible(bool(given.type or given.layers))

    def _add_row(self) -> None:
        row = option, value = QRadioButton(), ElidedLabel("dim")
        self._group.addButton(option, len(self.rows))
        self._grid.addWidget(option, len(self.rows), 0)
        self._grid.addWidget(value, len(self.rows), 1)
        self.rows.append(row)

    def _choose(self, reading: FieldOverride) -> None:
        if self._node:
            change_reading(self._session, self._node, reading.type, reading.layers)
