"""The application's style, its theme and its icon."""

from __future__ import annotations

from importlib import resources

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPalette
from PySide6.QtWidgets import QApplication, QToolTip

from protoloupe.storage.settings import Settings
from protoloupe.ui.widgets import theme


def logo() -> QIcon:
    return QIcon(str(resources.files("protoloupe.resources") / "protoloupe.svg"))


def apply_theme(settings: Settings) -> None:
    """The setting `theme` is light, dark or system."""
    chosen = settings.get("theme", "system")
    is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = chosen == "dark" or (chosen != "light" and is_system_dark)
    palette = theme.palette(theme.DARK if is_dark else theme.LIGHT)
    QApplication.setPalette(palette)
    QToolTip.setPalette(palette)
    if is_dark:  # Fusion's outlines are darker than the window, so these need a lighter ground to stand out
        palette.setColor(QPalette.ColorRole.Base, theme.DARK.line)
    for kind in ("QMenu", "QRadioButton", "QCheckBox"):
        QApplication.setPalette(palette, kind)  # type: ignore[arg-type]
