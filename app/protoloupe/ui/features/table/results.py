"""A grid of finished texts that cannot be edited: a query's result, or counts by value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from protoloupe.analysis.table.cells import Cell
from protoloupe.analysis.table.export import spreadsheet_text
from protoloupe.ui.widgets.grid import Look, Sheet, SheetModel

_NULL: Final = Look("NULL", "dim", is_editable=False)


class _ResultModel(SheetModel):
    def __init__(self) -> None:
        super().__init__()
        self.names: Sequence[str] = ()
        self.are_numbers: Sequence[bool] = ()
        self.texts: Sequence[Sequence[str | None]] = ()
        self.shares: Sequence[float] = ()

    def look(self, row: int, column: int) -> Look:
        text, is_number = self.texts[row][column], self.are_numbers[column]
        look = _NULL if text is None else Look(text, "number" if is_number else "text", is_number, is_editable=False)
        return look._replace(share=self.shares[row]) if self.shares and not column else look

    def title(self, section: int, is_column: bool) -> str:
        return self.names[section] if is_column else str(section + 1)

    def copied_text(self, row: int, column: int) -> str:
        return spreadsheet_text(Cell(self.texts[row][column] or "", "number" if self.are_numbers[column] else "text"))


class ResultSheet(Sheet):
    """A read-only sheet. Enter or a double click emits `entered_row`."""

    def __init__(self, name: str) -> None:
        self._result = _ResultModel()
        super().__init__(self._result, name)
        self.setEditTriggers(Sheet.EditTrigger.NoEditTriggers)

    def show_rows(
        self,
        names: Sequence[str],
        are_numbers: Sequence[bool],
        texts: Sequence[Sequence[str | None]],
        shares: Sequence[float] = (),
    ) -> None:
        """Each of `shares` is drawn as a bar in its row's first cell."""
        model = self._result
        self.selectionModel().clear()
        model.resize(0, 0)
        model.names, model.are_numbers, model.texts, model.shares = names, are_numbers, texts, shares
        model.resize(len(texts), len(names))
        self.fit_columns()
