"""Starts crash recovery: automatically at start-up, and from the File menu."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QTimer

from protoloupe.ui.core.action import Action, always

if TYPE_CHECKING:
    from protoloupe.ui.core.workspace import Workspace
    from protoloupe.ui.features.recovery.offer import RecoveryOffer

_AFTER_FIRST_PAINT_MS: Final = 300


def offer_recovery_soon(workspace: Workspace) -> None:
    QTimer.singleShot(_AFTER_FIRST_PAINT_MS, workspace, lambda: _recovery(workspace).look())


def _recovery(workspace: Workspace) -> RecoveryOffer:
    from protoloupe.ui.features.recovery.offer import recovery_offer

    return recovery_offer(workspace)


def _recover(workspace: Workspace) -> None:
    _recovery(workspace).look(recovers=True)


ACTIONS: Final = (Action("file.recover", "File", 10, "Recover &Unsaved Work", _recover, (), always),)
