"""The hex pane and the field editor on one session, in a window with Save and Undo but no tree."""

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLineEdit, QWidget

from protoloupe.document.document import Document, Options
from protoloupe.storage.rope import Rope
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.hex import HexPane
from protoloupe.ui.features.inspector.panel import Inspector
from tests.ui.window_rig import kitchen


class Rig(QWidget):
    def __init__(self, qtbot, data, type_name=None, layers=(), registry=None):
        super().__init__()
        self.qtbot = qtbot
        options = Options(registry or kitchen(), type_name, raw=type_name is None, layers=layers)
        self.document = Document(data if isinstance(data, Rope) else Rope(data), options)
        self.session = Session(self.document, self)
        self.errors, self.status_message, self.saved = [], [], []
        self.session.jobs.failed.connect(self.errors.append)
        self.session.status_message.connect(self.status_message.append)
        self.elsewhere, self.hex, self.inspector = QLineEdit(), HexPane(self.session), Inspector(self.session)
        layout = QHBoxLayout(self)
        for widget in (self.elsewhere, self.hex, self.inspector):
            layout.addWidget(widget)
        self.hex.setFixedSize(700, 300)
        QShortcut(QKeySequence("Ctrl+S"), self, self._save)
        QShortcut(QKeySequence("Ctrl+Z"), self, lambda: self.session.edit("Undo", Document.undo))
        qtbot.addWidget(self, before_close_func=lambda _: self.session.jobs.close())
        self.setFixedSize(1200, 700)
        self.show()
        self.activateWindow()
        qtbot.waitUntil(self.isActiveWindow)
        self.settle()

    @property
    def data(self):
        self.settle()
        return self.document.to_rope().read()

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: not self.session.jobs.running and not self.session.is_editing)

    def select(self, path):
        self.session.select(path)
        self.settle()
        assert not self.errors
        return self.inspector

    def _save(self):
        self.session.edit("Saving", lambda document: document.to_rope().read(), self.saved.append)
