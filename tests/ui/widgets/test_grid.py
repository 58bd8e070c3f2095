from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit

from protoloupe.ui.widgets.grid import Look, Sheet, SheetModel


class Blank(SheetModel):
    def look(self, row, column):
        return Look()

    def title(self, section, is_column):
        return str(section)


def test_enter_commits_a_cell_before_the_next_key_arrives(qtbot):
    cells, typed = Blank(), []
    cells.resize(2, 1)
    cells.typed.connect(lambda *cell: typed.append(cell))
    sheet = Sheet(cells, "Cells")
    qtbot.addWidget(sheet)
    sheet.show()
    sheet.go_to(0, 0)
    sheet.edit(sheet.currentIndex())
    editor = sheet.findChild(QLineEdit)
    editor.setText("7")
    QApplication.sendEvent(editor, QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier))
    assert typed == [(0, 0, "7")]
    QApplication.sendEvent(sheet, QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_Down, Qt.KeyboardModifier.NoModifier))
    QApplication.processEvents()
    assert (typed, sheet.currentIndex().row()) == ([(0, 0, "7")], 1)
