"""How to tell, without reading them, that the files and folders behind a schema are as they were.

A folder's stamp covers only its sub-folders and .proto files, so that saving a document beside a schema does not
make the schema stale. Take a stamp before reading, never after: a change in between then shows as a change.
"""

import os
import stat
import zlib
from collections.abc import Iterable, Sequence
from typing import Final

from protoloupe import progress

# By absolute path, with None where nothing was. A key that holds `_SEPARATOR` stands for a search instead.
Stamps = dict[str, str | None]

_SEPARATOR: Final = "\0"
_SEARCH_DEPTH: Final = 3
_SEARCH_FOLDERS: Final = 1000


def is_proto_name(name: str) -> bool:
    return name.lower().endswith(".proto")


def listing(folder: str) -> tuple[list[str], list[str]]:
    """The names of a folder's sub-folders and .proto files, sorted, without hidden ones."""
    folders, files = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name == "__pycache__":
                    continue
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                    folders.append(entry.name)
                elif is_proto_name(entry.name):
                    files.append(entry.name)
    except OSError:
        return [], []
    return sorted(folders), sorted(files)


def stamp(path: str) -> str | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return str(zlib.crc32(ascii(listing(path)).encode()))
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def search(tops: Sequence[str]) -> dict[str, list[str]]:
    """The folders a little way under these, nearest first, listed under the name of each thing that they hold."""
    holders: dict[str, list[str]] = {}
    children: dict[str, list[str]] = {}
    for top in tops:
        level = [top]
        for _ in range(_SEARCH_DEPTH + 1):
            for folder in level:
                progress.report("Looking for imports")
                if folder not in children and len(children) < _SEARCH_FOLDERS:
                    folders, files = listing(folder)
                    children[folder] = [os.path.join(folder, name) for name in folders]
                    for name in (*folders, *files):
                        holders.setdefault(name, []).append(folder)
            level = [child for folder in level for child in children.get(folder, ())]
    return holders


def search_stamp(tops: Sequence[str], names: Iterable[str], holders: dict[str, list[str]]) -> Stamps:
    """Covers only what the search found for these names, so that other changes nearby do not count."""
    wanted = sorted(name for name in names if name and _SEPARATOR not in name)
    key = _SEPARATOR.join([*tops, "", *wanted])
    return {key: ascii([holders.get(name) for name in wanted])} if tops and wanted else {}


def existing_paths(stamps: Stamps) -> list[str]:
    """With the folder of each: an editor may save by renaming, and a missing import may turn up."""
    paths = [path for path, value in stamps.items() if value is not None and _SEPARATOR not in path]
    return list(dict.fromkeys([*paths, *(os.path.dirname(path) for path in paths if is_proto_name(path))]))


def are_current(stamps: Stamps) -> bool:
    return all(_stamp_again(key) == before for key, before in stamps.items())


def _stamp_again(key: str) -> str | None:
    if _SEPARATOR not in key:
        return stamp(key)
    tops, names = (part.split(_SEPARATOR) for part in key.split(_SEPARATOR * 2))
    return search_stamp(tops, names, search(tops))[key]
