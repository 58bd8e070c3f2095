import os
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from protoloupe.ui.widgets.details_dialog import DetailsDialog
from tests.safety.files import encoded, family
from tests.ui.features.unsaved_edits import catch_faults, open_family


@pytest.mark.qt_no_exception_capture
def test_unexpected_errors_share_one_dialog_and_keep_the_documents(rig, monkeypatch):
    faults = catch_faults(rig, monkeypatch)
    open_family(rig, id="2")

    def half_an_edit(document):
        with document.transaction("Faulty"):
            document.set("id", "3")
            raise KeyError("first")

    def fail_in_a_slot():
        QTimer.singleShot(0, lambda: rig.session.edit("Editing", half_an_edit))

    fail_in_a_slot()
    rig.workspace.jobs.start("Working", lambda: 1 / 0, print)
    threading.Thread(target=lambda: os.fspath(None)).start()
    kinds = ("KeyError: 'first'", "ZeroDivisionError", "TypeError")
    rig.until(lambda: faults.dialog and all(kind in faults.dialog.details.toPlainText() for kind in kinds))
    (dialog,) = rig.window.findChildren(DetailsDialog)
    dialog.copy.click()
    assert "half_an_edit" in QApplication.clipboard().text() and "Protoloupe 0." in QApplication.clipboard().text()
    dialog.decline.click()
    fail_in_a_slot()
    rig.until(lambda: "came again" in rig.status_message)
    rig.activate()
    rig.press("Ctrl+S")
    assert not faults.dialog
    assert Path(rig.session.document.file.path).read_bytes() == encoded(family("ann", "bob", "cy", id=2))
