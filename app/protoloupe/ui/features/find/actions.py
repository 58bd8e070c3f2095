"""Find, next, previous and replace."""

from __future__ import annotations

from typing import Final

from PySide6.QtGui import QKeySequence

from protoloupe.ui.core.action import Action
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.find.box import find_box

_Key: Final = QKeySequence.StandardKey


def _replace(workspace: Workspace) -> None:
    find_box(workspace).pane().offer_replacing()


# Some platforms bind Find Next to Ctrl+G, which is Go To here, so its keys are spelled out.
ACTIONS: Final = (
    Action("find.find", "Edit", 80, "&Find…", lambda workspace: find_box(workspace).begin(), (_Key.Find,)),
    Action("find.next", "Edit", 80, "Find &Next", lambda workspace: find_box(workspace).step(1), ("F3",)),
    Action("find.previous", "Edit", 80, "Find Previous", lambda workspace: find_box(workspace).step(-1), ("Shift+F3",)),
    Action("find.replace", "Edit", 80, "R&eplace…", _replace, ("Ctrl+H", "Ctrl+Alt+F")),
)
