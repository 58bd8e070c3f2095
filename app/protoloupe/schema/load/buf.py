"""Buf workspaces: the modules that a `buf.yaml` lists, and where Buf's local cache has their dependencies.

Nothing is fetched, and Buf is not run.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from protoloupe.errors import SchemaError
from protoloupe.schema.file_stamps import Stamps, listing, stamp

CONFIGURATION_NAMES: Final = ("buf.work.yaml", "buf.yaml")
_MAX_SIZE: Final = 1 << 20
# Under the cache's folder, newest layout first: what comes before a module's name, and after its commit.
_CACHE_LAYOUTS: Final = (("v3/modules/b5", "files"), ("v3/modules/shake256", "files"), ("v1/module/data", ""))


@dataclass
class BufModule:
    """A folder that is an import root, and which of the folders in it belong to the module."""

    root: Path
    includes: list[Path] = field(default_factory=list)
    excludes: list[Path] = field(default_factory=list)

    def holds(self, path: Path) -> bool:
        is_included = any(map(path.is_relative_to, self.includes or [self.root]))
        return is_included and not any(map(path.is_relative_to, self.excludes))


@dataclass
class BufWorkspace:
    """The modules around a source, and the cached folders of their dependencies. Empty where Buf is not used."""

    modules: list[BufModule] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    stamps: Stamps = field(default_factory=dict)

    def holds(self, path: str) -> bool:
        return any(module.holds(Path(path)) for module in self.modules)


def read_workspace(folder: Path, workspace: BufWorkspace) -> None:
    """By the nearest configuration in or above a folder, within its checkout. Raises SchemaError for a bad one."""
    for above in (folder, *folder.parents):
        if _read_configuration(above, workspace) or (above / ".git").exists():
            return


def _read_configuration(folder: Path, workspace: BufWorkspace) -> bool:
    work = _read(folder / "buf.work.yaml", workspace)
    if work is None:
        return _read_module(folder, workspace)
    for inner in _folders(work, "directories", folder / "buf.work.yaml"):
        if not _read_module(inner, workspace):
            workspace.modules.append(BufModule(inner))
    return True


def _read_module(folder: Path, workspace: BufWorkspace) -> bool:
    path = folder / "buf.yaml"
    if (keys := _read(path, workspace)) is None:
        return False
    if keys.get("version") == "v2":
        for module in _list(keys, "modules", dict, path) or [{}]:
            [root] = _folders({"path": [module.get("path", ".")]}, "path", path)
            includes, excludes = (_folders(module, key, path) for key in ("includes", "excludes"))
            workspace.modules.append(BufModule(root, includes, excludes))
    else:
        [build] = _list({"build": [keys.get("build") or {}]}, "build", dict, path)
        roots, excludes = _folders(build, "roots", path) or [folder], _folders(build, "excludes", path)
        workspace.modules += (BufModule(root, excludes=excludes) for root in roots)
    commits = {name.partition(":")[0]: "" for name in _list(keys, "deps", str, path)}
    for locked in _list(_read(folder / "buf.lock", workspace) or {}, "deps", dict, folder / "buf.lock"):
        name = locked.get("name") or "/".join(str(locked.get(part)) for part in ("remote", "owner", "repository"))
        commits[str(name)] = str(locked.get("commit", ""))
    for name, commit in commits.items():
        workspace.dependencies += list(_cached_versions(name, commit, workspace))[:1]
    return True


def _cached_versions(name: str, commit: str, workspace: BufWorkspace) -> Iterator[str]:
    """The locked commit first, then the others, the last that was fetched first."""
    found = []
    for before, after in _CACHE_LAYOUTS if _is_inner(name) else ():
        home = str(_cache_folder() / before / name)
        workspace.stamps[home] = stamp(home)
        found += [(each == commit, Path(home, each, after)) for each in listing(home)[0]]
    present = [(is_locked, path.stat().st_mtime_ns, str(path)) for is_locked, path in found if path.is_dir()]
    return (path for *_, path in sorted(present, reverse=True))


def _cache_folder() -> Path:
    if stated := os.environ.get("BUF_CACHE_DIR"):
        return Path(stated).absolute()
    home = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(home or os.path.expanduser("~/.cache"), "buf")


def _read(path: Path, workspace: BufWorkspace) -> dict[str, Any] | None:
    workspace.stamps[str(path)] = stamp(str(path))
    if not os.path.isfile(path):
        return None
    import yaml  # on first use: few sources have such a file

    try:
        if path.stat().st_size > _MAX_SIZE:
            raise SchemaError(f"{path} is over the limit of {_MAX_SIZE >> 20} MiB")
        keys = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}  # all values stay text, as a commit must
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise SchemaError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(keys, dict):
        raise SchemaError(f"{path} is not a Buf configuration: it has no keys")
    return keys


def _list(keys: dict[str, Any], key: str, kind: type, path: Path) -> list[Any]:
    found = keys.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, kind) for each in found):
        raise SchemaError(f"{path}: {key} does not have the form that Buf expects")
    return found


def _folders(keys: dict[str, Any], key: str, path: Path) -> list[Path]:
    names = _list(keys, key, str, path)
    if outside := [name for name in names if not _is_inner(name)]:
        raise SchemaError(f"{path}: {key} names {outside[0]!r}, which is not inside its folder")
    return [path.parent / name for name in names]


def _is_inner(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts and "\0" not in name
