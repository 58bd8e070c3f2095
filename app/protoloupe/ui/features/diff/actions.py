"""Starting a comparison."""

from __future__ import annotations

from typing import Final

from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.action import Action, always
from protoloupe.ui.core.workspace import Workspace


def _compare_files(workspace: Workspace) -> None:
    """The current document is the old one, where there is one."""
    from protoloupe.ui.features.diff.opening import compare_files

    old = workspace.session or file_dialogs.choose_file(workspace, "Choose the old file")
    if old and (new := file_dialogs.choose_file(workspace, "Choose the file to compare with")):
        compare_files(workspace, old, new)


def _compare_with_saved(workspace: Workspace) -> None:
    from protoloupe.ui.features.diff.opening import compare_with_saved

    if workspace.session:
        compare_with_saved(workspace, workspace.session)


ACTIONS: Final = (
    Action("diff.files", "Tools", 2, "&Compare with File…", _compare_files, is_enabled=always),
    Action("diff.saved", "Tools", 2, "Compare with Sa&ved", _compare_with_saved),
)
