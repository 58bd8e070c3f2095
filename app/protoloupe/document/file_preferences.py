"""The type, layers and overrides that the user chose for a file, remembered for the next time that it is opened."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from protoloupe.document.document import Document, Options
from protoloupe.storage.settings import Settings
from protoloupe.tree.overrides import FieldOverride

_MAX_FILES: Final = 200


def choices_to_json(options: Options) -> dict[str, Any]:
    """Empty where the user chose nothing."""
    overrides = [
        {"shape": list(number_path), "type": override.type, "layers": list(override.layers), "name": override.name}
        for number_path, override in options.readings.items()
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
    options = replace(options, readings=overrides | options.readings)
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
    store, key, chosen = Settings("files"), str(document.file.path.resolve()), choices_to_json(options)
    files = store.get("files", {})
    if files.get(key, {}) != chosen:
        others = [(path, choices) for path, choices in files.items() if path != key][1 - _MAX_FILES :]
        store.set("files", dict(others) | ({key: chosen} if chosen else {}))


def recall_choices(path: Path, options: Options) -> Options:
    try:
        return choices_from_json(Settings("files").get("files", {}).get(str(path.resolve()), {}), options)
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
        return options
