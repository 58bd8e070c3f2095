"""Actions about the program itself: the command palette, a limit, and About."""

from __future__ import annotations

from functools import partial
from typing import Final

from PySide6.QtGui import QKeySequence

from protoloupe.ui.core.action import MENUS, Action, always
from protoloupe.ui.core.input_queue import CANCEL_KEY
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets import controls
from protoloupe.ui.widgets.quick_pick import Choice, Chooser

_MIB: Final = 1 << 20


def _palette(workspace: Workspace) -> None:
    from protoloupe.ui.shell.action_registry import ACTIONS
    from protoloupe.ui.shell.menus import keys_of  # they import this module

    def choice(action: Action) -> Choice:
        menu, _, submenu = action.menu.partition("/")
        title = (f"{submenu}: " if submenu else "") + action.title.replace("&", "")
        keys = [key.toString(QKeySequence.SequenceFormat.NativeText) for key in keys_of(action)[:1]]
        return Choice(title, "".join(keys), partial(workspace.run_action, action.id), menu)

    ordered = sorted(ACTIONS, key=lambda action: (MENUS.index(action.menu.partition("/")[0]), action.section))
    offered = [action for action in ordered if action.is_enabled(workspace) and action.run is not _palette]
    Chooser(workspace.window, "Run a command", [choice(action) for action in offered])


def _set_unpacked_limit(workspace: Workspace) -> None:
    from PySide6.QtWidgets import QInputDialog

    prompt = (
        "The most that a compressed layer may unpack to, in MiB.\nIt applies to the files that you open from now on."
    )
    now = workspace.options.max_unpacked // _MIB
    size, is_given = QInputDialog.getInt(workspace.window, "Unpacked Size Limit", prompt, now, 1, 1 << 30)
    if is_given:
        workspace.settings.set("max_unpacked", size * _MIB)


def _about(workspace: Workspace) -> None:
    from importlib.metadata import version

    import google.protobuf
    from PySide6.QtCore import qVersion

    from protoloupe.wire import kernel

    scanner = "compiled" if kernel.COMPILED else "not compiled, so large files open more slowly"
    details = (
        "View and edit any Protocol Buffers data, of any size.\nA save changes only what you edited.\n\n"
        f"The scanning kernel is {scanner}.\nQt {qVersion()}, protobuf {google.protobuf.__version__}. MIT licence."
    )
    controls.inform(workspace.window, f"Protoloupe {version('protoloupe')}", details)


ACTIONS: Final = (
    Action("tools.palette", "Tools", 0, "Command &Palette…", _palette, ("Ctrl+Shift+P",), always),
    Action("tools.cancel", "Tools", 80, "Ca&ncel Running Work", lambda each: each.cancel_jobs(), (CANCEL_KEY,), always),
    Action("tools.unpacked_limit", "Tools", 90, "&Unpacked Size Limit…", _set_unpacked_limit, (), always),
    Action("help.commands", "Help", 0, "&Commands and Keys…", _palette, ("F1",), always),
    Action("help.about", "Help", 90, "&About Protoloupe", _about, (), always),
)
