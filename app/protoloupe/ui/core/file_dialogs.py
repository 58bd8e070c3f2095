"""The dialogs that choose files and folders. Each starts in the folder that was last used."""

from pathlib import Path

from PySide6 import QtWidgets  # naming a class builds it, which the launch need not wait for
from PySide6.QtCore import QTimer

from protoloupe.ui.core.workspace import Workspace


def choose_files(workspace: Workspace, title: str, filters: str = "") -> list[Path]:
    QTimer.singleShot(0, _let_typed_names_count)
    names, _ = QtWidgets.QFileDialog.getOpenFileNames(workspace.window, title, _folder(workspace), filters)
    return [_remembered(workspace, name) for name in names]


def choose_file(workspace: Workspace, title: str, filters: str = "") -> Path | None:
    QTimer.singleShot(0, _let_typed_names_count)
    name, _ = QtWidgets.QFileDialog.getOpenFileName(workspace.window, title, _folder(workspace), filters)
    return _remembered(workspace, name) if name else None


def choose_folder(workspace: Workspace, title: str) -> Path | None:
    name = QtWidgets.QFileDialog.getExistingDirectory(workspace.window, title, _folder(workspace))
    return _remembered(workspace, name) if name else None


def choose_target(workspace: Workspace, title: str, suggestion: str | Path, filters: str = "") -> Path | None:
    """A file to write. A suggestion that is only a name goes in the last folder used."""
    name, _ = QtWidgets.QFileDialog.getSaveFileName(
        workspace.window, title, str(Path(_folder(workspace), suggestion)), filters
    )
    return _remembered(workspace, name) if name else None


def _let_typed_names_count() -> None:
    """Qt's own dialog selects each folder of a path as it is typed, and Enter then takes those in place of the file."""
    dialog = QtWidgets.QApplication.activeModalWidget()
    if not isinstance(dialog, QtWidgets.QFileDialog):
        return
    name = dialog.findChild(QtWidgets.QLineEdit, "fileNameEdit")

    def forget_selection() -> None:
        if name and name.isModified() and (files := dialog.findChild(QtWidgets.QListView, "listView")):
            files.selectionModel().reset()

    if name:  # the system's dialog has none
        name.textChanged.connect(forget_selection)


def _folder(workspace: Workspace) -> str:
    return str(workspace.settings.get("folder", ""))


def _remembered(workspace: Workspace, name: str) -> Path:
    workspace.settings.set("folder", str(Path(name).parent))
    return Path(name)
