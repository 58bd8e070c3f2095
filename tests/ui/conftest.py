import pytest

from tests.ui.window_rig import WindowRig


@pytest.fixture
def rig(qtbot, tmp_path):
    return WindowRig(qtbot, tmp_path)


@pytest.fixture
def target(monkeypatch, tmp_path):
    """Names the file that the next Save dialog gives."""

    def choose(name):
        path = tmp_path / name
        monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.getSaveFileName", lambda *arguments: (str(path), ""))
        return path

    return choose


@pytest.fixture
def open_view(rig):
    """Select a path, press a view's keys, and give its widget."""

    def open_view(keys, path=None):
        if path is not None:
            rig.go(path)
        rig.press(keys)
        return rig.tab.views.shown

    return open_view


@pytest.fixture
def choose(monkeypatch):
    """Answer the file dialogs with this path."""

    def choose(path):
        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(f"PySide6.QtWidgets.QFileDialog.{name}", lambda *arguments: (str(path), ""))

    return choose
