"""A second launch hands its files to the running window of the same user, display and settings folder.

The two talk over a local socket, a line at a time: the window says READY, the launch sends its request, and the
window says TAKEN. The request waits for READY so that a hung window, once it wakes, does not open files that the
launch has since opened itself. Whatever goes wrong, the launch opens its own window and takes the socket over.
"""

import json
import os
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Final, NamedTuple, Self

from protoloupe.storage.folders import user_folder

READY: Final = b"protoloupe 1\n"  # with the version of the request's format
TAKEN: Final = b"taken\n"
_PATIENCE_MS: Final = 2000


class Request(NamedTuple):
    """What a launch was asked to open, and how. Paths are absolute."""

    files: list[str]
    schemas: list[str]
    import_roots: list[str]
    type_name: str | None
    raw: bool
    layers: list[str] | None
    max_unpacked: int | None  # None leaves it to the window's setting

    def encode(self) -> bytes:
        return json.dumps(self).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> Self:
        return cls(*json.loads(line))


def address() -> str:
    """Not inside the settings folder, because a socket's path holds only about 100 bytes."""
    display = [os.environ.get(name, "").removesuffix(".0") for name in ("DISPLAY", "WAYLAND_DISPLAY")]
    is_offscreen = os.environ.get("QT_QPA_PLATFORM", "").startswith("offscreen")
    user = os.environ.get("USERNAME") if sys.platform == "win32" else os.getuid()
    key = json.dumps([user, display, is_offscreen, os.path.realpath(user_folder("config"))])
    name = f"protoloupe-{zlib.crc32(key.encode()):08x}"
    if sys.platform == "win32":
        return name
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    return str(Path(runtime if os.access(runtime, os.W_OK) else tempfile.gettempdir(), name))


def hand_over(request: Request) -> bool:
    """Whether a running window took the request."""
    name = address()
    if not _may_be_ours(name):
        return False
    try:
        from PySide6.QtNetwork import QLocalSocket
    except ImportError:
        return False
    socket = QLocalSocket()

    def hears(line: bytes) -> bool:
        while not socket.canReadLine():
            if not socket.waitForReadyRead(_PATIENCE_MS):
                return False
        return socket.readLine().data() == line

    socket.connectToServer(name)
    try:
        if not (socket.waitForConnected(_PATIENCE_MS) and hears(READY)):
            return False
        socket.write(request.encode())
        return hears(TAKEN)
    finally:
        socket.abort()


def _may_be_ours(name: str) -> bool:
    """Anyone can make a socket in a shared temporary folder. This also spares a first launch loading QtNetwork."""
    if sys.platform == "win32":
        return True
    try:
        return os.lstat(name).st_uid == os.getuid()
    except OSError:
        return False
