"""The catalogue of formats: an index of them all, and what each one's `format.toml` says about its types and fields.

The index is prebuilt by `rebuild.py`. It tells which formats may fit some data or define some name, so that only
their descriptors and their `format.toml` are ever read. The user's own formats join them once a registry has loaded
them. Like the bundled ones they apply by the names of types, in every document.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple, ParamSpec, TypeVar, cast

from protoloupe.lazy import cached

if TYPE_CHECKING:
    from protoloupe.schema.format_file import FormatFile, Reference, TensorFormat

P = ParamSpec("P")
T = TypeVar("T")

INDEX_NAME: Final = "index.json"
FORMAT_FILE_NAME: Final = "format.toml"
BY_CALL: Final = "(by its call)"  # in place of an embedded type's name: see `schema/binary_log.py`


# A line of `needs` or `marks`: the spellings of each path's first name; each path's field numbers, with the descriptor
# type at its end; and the pattern for the value, if any.
Clue = tuple[Sequence[str], Sequence[tuple[Sequence[int], int]], str]


class RootType(NamedTuple):
    """A message type that whole files hold, with enough of its top level to rule it out without loading it."""

    full_name: str
    fields: Sequence[tuple[int, int, bool, bool]]  # number, descriptor type, is repeated, is required
    field_names: Sequence[str]  # as text format or JSON may spell them
    extension_ranges: Sequence[Sequence[int]]  # each a start, and an end that is not included
    needs: Sequence[Clue] = ()
    needed_tags: Sequence[Sequence[int]] = ()  # for each need, the tags at the top level with which its paths may start
    marks: Sequence[Clue] = ()
    layers: Sequence[str] = ()
    is_partial: bool = False


@dataclass(eq=False)
class Format:
    """A file format's entry in the index."""

    folder: Path
    file_patterns: Sequence[str]
    imports: Sequence[str]
    scopes: Sequence[str]  # its packages, and the top-level names of its files that have none
    roots: Sequence[RootType]

    @staticmethod
    def of_entry(folder: Path, entry: Mapping[str, Any]) -> Format:
        return Format(folder, **{**entry, "roots": [RootType(**root) for root in entry["roots"]]})

    @property
    def name(self) -> str:
        return self.folder.name

    @cached
    def keys(self) -> FormatFile:
        from protoloupe.schema.format_file import read_format_file  # on first use: the index answers most questions

        return read_format_file(self.folder)


def folder() -> Path:
    """The folder of the bundled formats and their index."""
    return Path(importlib.import_module("protoloupe.proto").__path__[0])


@functools.cache
def formats() -> tuple[Format, ...]:
    """Every format, in the order that breaks ties."""
    home = folder()
    return tuple(
        Format.of_entry(home / name, entry) for name, entry in json.loads((home / INDEX_NAME).read_bytes()).items()
    )


_own: dict[Path, Format] = {}  # by folder, in the order of loading
_cache_clearers: list[Callable[[], None]] = []


def set_own(folder: Path, format: Format | None) -> None:
    """Say which format one of the user's folders holds now, if any. It wins over all that were known before."""
    if _own.pop(folder, None) or format:
        if format:
            _own[folder] = format
        for clear in _cache_clearers:
            clear()


def cached_by_name(function: Callable[P, T]) -> Callable[P, T]:
    """A cache of what the formats say of a name, which is emptied when the user's own formats change."""
    with_cache = functools.lru_cache(4096)(function)
    _cache_clearers.append(with_cache.cache_clear)
    return cast("Callable[P, T]", with_cache)


@cached_by_name
def formats_defining(full_name: str) -> tuple[Format, ...]:
    """The formats in whose scopes a type or field of this name would lie."""
    return tuple(each for each in (*reversed([*_own.values()]), *formats()) if _is_inside(full_name, each.scopes))


def embedded_type_name(field_name: str) -> str | None:
    """The type of the message that a bytes field holds, if it is known to hold one. All names here are full names."""
    return _embedded(field_name)[-1] or None


def embedded_layers(field_name: str) -> tuple[str, ...]:
    """The layers around that message, outermost first."""
    return _embedded(field_name)[:-1]


def packed_fields(message_name: str) -> list[str]:
    """The fields that hold a message inside layers, in the formats that this type may be of."""
    return [name for each in formats_defining(message_name) for name in each.keys.embedded if embedded_layers(name)]


def _embedded(field_name: str) -> tuple[str, ...]:
    stated = (each.keys.embedded.get(field_name) for each in formats_defining(field_name))
    return tuple(part.strip() for part in next(filter(None, stated), "").split(","))


def signature_warning(message_name: str) -> str:
    """What an edit breaks in files of this type, which are signed or known by their hash."""
    return next(filter(None, (each.keys.signed.get(message_name) for each in formats_defining(message_name))), "")


def is_hex_in_json(field_name: str) -> bool:
    """Whether the format's JSON writes this bytes field in hex, against the rule of base64."""
    return any(field_name in each.keys.hex_in_json for each in formats_defining(field_name))


def is_enum_number_in_json(field_name: str) -> bool:
    """Whether the format's JSON writes this enum field as a number, against the rule of names."""
    return any(_is_inside(field_name, each.keys.enum_numbers_in_json) for each in formats_defining(field_name))


def holds_weights(field_name: str) -> bool:
    """Whether this bytes field holds a model's weights, whose shape is stated elsewhere."""
    return any(field_name in each.keys.weights for each in formats_defining(field_name))


def tensor_format(message_name: str) -> TensorFormat | None:
    """How this message type stores a tensor, if it does."""
    tensors = (tensor for each in formats_defining(message_name) for tensor in each.keys.tensor)
    return next((tensor for tensor in tensors if tensor.message == message_name), None)


def model_format(message_name: str) -> FormatFile | None:
    """The format whose `[model]` table finds a graph in files of this type."""
    stated = (each.keys for each in formats_defining(message_name))
    return next((keys for keys in stated if keys.model and message_name in keys.model.main), None)


def references(field_name: str) -> list[Reference]:
    """All those of the formats that this field may be of."""
    return [reference for each in formats_defining(field_name) for reference in each.keys.reference]


def value_kind(field_name: str) -> str | None:
    """What this field's values stand for: the name of a kind, such as unix_seconds, or the full name of an enum."""
    stated = (each.keys.kinds.get(field_name) for each in formats_defining(field_name))
    return next(filter(None, stated), None)


def overview_paths(message_name: str) -> Mapping[str, str]:
    """What matters in a file of this type: a path for each title."""
    stated = (each.keys.overview.get(message_name) for each in formats_defining(message_name))
    return next(filter(None, stated), {})


def _is_inside(full_name: str, scopes: Sequence[str]) -> bool:
    return any(f"{full_name}.".startswith(f"{scope}.") for scope in scopes)
