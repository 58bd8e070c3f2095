"""What the window shows when it starts."""

from protoloupe.document.document import Options
from protoloupe.storage.settings import Settings
from protoloupe.ui import app


def test_damaged_settings_raise_one_notice(qtbot, monkeypatch):
    monkeypatch.setattr(app, "_shorten_collections", lambda: None)
    monkeypatch.setattr(app, "apply_theme", lambda settings: None)
    path = Settings().path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{broken")
    window = app.start([], Options())
    qtbot.addWidget(window)
    (bar,) = window.workspace.bars.shown.values()
    assert "is damaged" in bar.label.text()
