"""Starts Qt, or says in one line why no window can open.

Nothing is checked beforehand, so a start that works pays nothing. Where Qt cannot start it aborts the process, and
its message handler is the last code to run: the line is printed and the process ended from there.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final

from protoloupe.deferred_import import defer

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_DISPLAY_VARIABLES: Final = {"x11": "DISPLAY", "wayland": "WAYLAND_DISPLAY"}
_STUB_WRITERS: Final = {"shibokensupport.signature.lib": ("enum_sig", "pyi_generator")}
_DESKTOP_PLATFORMS: Final = ("xcb", "wayland")


def start_qt(complain: Callable[[str], None]) -> QApplication:
    """If that fails, complain and end the process with status 2."""
    try:
        _import_pyside()
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        complain(_explain(_missing_libraries() or f"Qt cannot be loaded ({error}); install PySide6-Essentials again"))
        sys.exit(2)
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    said: list[str] = []

    def listen(kind: QtMsgType, context: object, message: str) -> None:
        said.append(message)
        if kind == QtMsgType.QtFatalMsg:
            try:
                complain(_explain(_why_no_platform(said[0])))
                sys.stderr.flush()
            finally:
                os._exit(2)

    qInstallMessageHandler(listen)
    application = QApplication(["protoloupe", "-style", "Fusion"])  # `setStyle` would take 10 ms to wrap it
    qInstallMessageHandler(None)
    for message in said:
        print(message, file=sys.stderr)
    application.setDesktopFileName("protoloupe")
    return application


def _import_pyside() -> None:
    """Without two things that nothing here uses, and that would slow every launch.

    PySide compiles its tools for writing .pyi files as it loads. And it wraps every later import, and reads its
    source, to offer `__feature__`. With a version of PySide that does otherwise, this is a plain import.
    """
    plain_import = getattr(builtins, "__orig_import__", builtins.__import__)

    def import_without_tools(name: str, *arguments: Any, **options: Any) -> ModuleType:
        for tool in _STUB_WRITERS.get(name, ()):
            defer(f"{name}.{tool}")
        return plain_import(name, *arguments, **options)

    builtins.__import__ = import_without_tools
    try:
        import PySide6.QtCore  # noqa: F401
    finally:
        builtins.__import__ = plain_import


def _explain(cause: str) -> str:
    return f"cannot open the window: {cause}. The commands work without a window (see protoloupe --help)"


def _why_no_platform(first_message: str) -> str:
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if platform and not platform.startswith(_DESKTOP_PLATFORMS):
        return f"Qt cannot start the platform {platform}; unset QT_QPA_PLATFORM"
    if sys.platform in ("win32", "darwin"):
        return f"Qt cannot start ({first_message.splitlines()[0]})"
    if not (displays := _displays()):
        return "there is no display; use a desktop or ssh -X, or install xvfb and use xvfb-run"
    named = " or ".join(displays.values())
    return _missing_libraries() or (
        f"the display {named} cannot be reached; check that it runs and lets you in, or install xvfb and use xvfb-run"
    )


def _displays() -> dict[str, str]:
    return {kind: name for kind, variable in _DISPLAY_VARIABLES.items() if (name := os.environ.get(variable))}


def _missing_libraries() -> str | None:
    """All of them at once: the system's loader names only the first."""
    if sys.platform != "linux":
        return None
    needs = {"always", *_displays()}
    rows = (line.split() for line in Path(__file__).with_name("libraries.txt").read_text("utf-8").splitlines())
    missing = {row[1]: row[2] for row in rows if row[0] in needs and _is_missing(row[1])}
    if not missing:
        return None
    command = f"sudo apt-get install {' '.join(missing.values())}"
    first, *others = missing
    named = f"{first} and {len(others)} more libraries" if len(others) > 2 else ", ".join(missing)
    return f"the system lacks {named}; on Debian or Ubuntu, run `{command}`"


def _is_missing(library: str) -> bool:
    import ctypes

    try:
        ctypes.CDLL(library)
    except OSError as error:
        return library in str(error.__cause__ or error)  # otherwise it is there, and one that it needs is not
    return False
