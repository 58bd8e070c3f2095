"""Small stores of what the user chose, each one JSON file: `{"version": 1, "values": {...}}`.

A file that is damaged, or from a newer release, is set aside and never overwritten. Trouble with a store never stops
the program: the values then last only for this run, and `notice` says why.
"""

import json
import sys
from itertools import count
from pathlib import Path
from typing import Any, Final

from protoloupe.errors import FileError
from protoloupe.storage.folders import user_folder
from protoloupe.storage.saving import write_file

VERSION: Final = 1

_pending_notices: dict[Path, str] = {}  # a store may be read on any thread, by code that cannot tell the user


def take_notices() -> dict[str, str]:
    """What the user has yet to be told about each store, by its name."""
    paths = [path for path in list(_pending_notices) if path.parent == user_folder("config")]
    return {path.stem: _pending_notices.pop(path) for path in paths}


class Settings:
    """A store of named values, kept in one JSON file."""

    def __init__(self, name: str = "settings") -> None:
        self.path = user_folder("config") / f"{name}.json"
        self.notice: str | None = None
        self._is_writable = True
        self._values = self._read()

    def get(self, key: str, default: Any = None) -> Any:
        """A stored value of another type than the default, as a slip in an editor leaves, counts as absent."""
        value = self._values.get(key, default)
        return value if default is None or type(value) is type(default) else default

    def set(self, key: str, value: Any) -> None:
        """Written at once, over what another running copy may have stored meanwhile."""
        self._values = self._values | self._read() | {key: value}
        if not self._is_writable:
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_file(self.path, [json.dumps({"version": VERSION, "values": self._values}, indent=1).encode()])
        except (OSError, FileError) as error:
            self._is_writable = False
            self._notify(f"Settings will not be remembered: {error}")

    def _read(self) -> dict[str, Any]:
        if not self._is_writable:
            return {}
        try:
            stored = json.loads(self.path.read_bytes())
            version, values = stored["version"], stored["values"]
            if version == VERSION and isinstance(values, dict):
                usable: dict[str, Any] = _without_broken_text(values)
                return usable
            self._set_aside("is from a newer release" if version > VERSION else "is damaged")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            self._set_aside("is damaged")
        return {}

    def _set_aside(self, reason: str) -> None:
        names = (self.path.with_name(f"{self.path.stem}.set-aside-{number}.json") for number in count(1))
        aside = next(name for name in names if not name.exists())
        try:
            self.path.rename(aside)
            self._notify(f"{self.path} {reason}, so it was set aside as {aside.name}.")
        except OSError:
            self._is_writable = False
            self._notify(f"{self.path} {reason}, so it is left alone and not used.")

    def _notify(self, notice: str) -> None:
        self.notice = _pending_notices[self.path] = notice


def _without_broken_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_broken_text(each) for key, each in value.items() if not _is_broken_text(each)}
    if isinstance(value, list):
        return [_without_broken_text(each) for each in value if not _is_broken_text(each)]
    return value


def _is_broken_text(value: object) -> bool:
    """JSON can spell what no text or file name holds: a NUL, or half of a surrogate pair."""
    try:
        return isinstance(value, str) and b"\0" in value.encode("utf-8", sys.getfilesystemencodeerrors())
    except UnicodeError:
        return True
