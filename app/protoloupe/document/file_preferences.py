"""The type, layers and overrides that the user chose for a file, remembered for the next time that it is opened."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from protoloupe.document.document import Document, Options
from protoloupe.storage.settings import Settings
from protoloupe.tree.overrides import FieldOverride

_MAX_FILES: Final = 200
_OWNER: Final = "readings_of"  # in the entry of a file that shares the overrides of another: that one's path


def choices_to_json(options: Options) -> dict[str, Any]:
    """Empty where the user chose nothing."""
    overrides = [
        {"shape": list(number_path), "type": override.type, "layers": list(override.layers), "name": override.name}
        for number_path, override in options.overrides.items()
    ]
    chosen: dict[str, Any] = {"type": options.type_name, "raw": options.raw, "readings": overrides}
    layers = {} if options.layers is None else {"layers": list(options.layers)}
    return {key: value for key, value in chosen.items() if value} | layers


def choices_from_json(stored: dict[str, Any], options: Options) -> Options:
    """Fill in what the options leave open. Raises TypeError, KeyError or AttributeError on another structure."""
    overrides = {
        tuple(map(int, each["shape"])): FieldOverride(
            str(each["type"]), tuple(map(str, each["layers"])), str(each["name"])
        )
        for each in stored.get("readings", ())
    }
    options = replace(options, overrides=overrides | options.overrides)
    if options.layers is None and "layers" in stored:
        options = replace(options, layers=tuple(map(str, stored["layers"])))
    if not options.type_name and not options.raw:
        type_name = stored.get("type")
        is_loaded = isinstance(type_name, str) and options.registry.lookup(type_name)
        options = replace(options, type_name=type_name if is_loaded else None, raw=bool(stored.get("raw")))
    return options


def remember_choices(document: Document) -> None:
    if not document.file:
        return
    options = document.options
    if options.type_name and document.message_type:
        options = replace(options, type_name=document.message_type.full_name)
    key, chosen, files = _key(document.file.path), choices_to_json(options), _stored()
    if (owner := str(files.get(key, {}).get(_OWNER))) in files:
        shared = files[owner] | {"readings": chosen.pop("readings", [])}
        _store({key: chosen | {_OWNER: owner}, owner: shared})
    else:
        _store({key: chosen})


def recall_choices(path: Path, options: Options) -> Options:
    files = _stored()
    stored = files.get(_key(path), {})
    if (owner := str(stored.get(_OWNER))) in files:
        stored = stored | {"readings": files[owner].get("readings", ())}
    try:
        return choices_from_json(stored, options)
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
        return options


def siblings_with_choices(path: Path) -> list[Path]:
    """The files beside this one, its folder, or a folder's own files, that have a type or overrides. Latest first."""
    own = Path(_key(path))
    chosen = (Path(key) for key, each in reversed(_stored().items()) if each.get("readings") or each.get("type"))
    return [each for each in chosen if each != own and (each.parent in (own, own.parent) or each == own.parent)]


def share_overrides(path: Path, owner: Path) -> None:
    """From now on this file has the overrides of another, and a change to them in either holds for both."""
    files, key = _stored(), _key(path)
    owner_key = str(files.get(_key(owner), {}).get(_OWNER, _key(owner)))
    if owner_key != key and owner_key in files:
        _store({key: files.get(key, {}) | {_OWNER: owner_key}, owner_key: files[owner_key]})


def _key(path: Path) -> str:
    return str(path.resolve())


def _stored() -> dict[str, dict[str, Any]]:
    return {key: each for key, each in Settings("files").get("files", {}).items() if isinstance(each, dict)}


def _store(entries: dict[str, dict[str, Any]]) -> None:
    """Changed entries go last, and the first ones are forgotten."""
    files = _stored()
    if any(files.get(key, {}) != each for key, each in entries.items()):
        others = [item for item in files.items() if item[0] not in entries][len(entries) - _MAX_FILES :]
        Settings("files").set("files", dict(others) | {key: each for key, each in entries.items() if each})
