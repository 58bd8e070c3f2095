"""What is known about the bundled formats. All of it is data in `proto/catalogue.toml`; none of it is code."""

import functools
import importlib
import tomllib
from pathlib import Path
from typing import Any, NamedTuple


class Format(NamedTuple):
    name: str
    title: str
    roots: tuple[str, ...]
    file_patterns: tuple[str, ...]
    origin: str
    licence: str
    imports: tuple[str, ...] = ()


def folder() -> Path:
    """Holds the catalogue, and a folder for each format."""
    return Path(importlib.import_module("protoloupe.proto").__path__[0])


@functools.cache
def tables() -> dict[str, Any]:
    """The whole catalogue as parsed TOML. It is shared: do not change it."""
    return tomllib.loads((folder() / "catalogue.toml").read_text("utf-8"))


@functools.cache
def formats() -> tuple[Format, ...]:
    return tuple(
        Format(
            name=entry["name"],
            title=entry["title"],
            roots=tuple(entry["roots"]),
            file_patterns=tuple(entry.get("file_patterns", ())),
            origin=entry["origin"],
            licence=entry["licence"],
            imports=tuple(entry.get("imports", ())),
        )
        for entry in tables()["format"]
    )


def embedded_type_name(field_full_name: str) -> str | None:
    """The type of the message that a bytes field holds, if it is known to hold one."""
    return _embedded_types().get(field_full_name)


def is_hex_in_json(field_full_name: str) -> bool:
    """Whether the format's JSON writes this bytes field in hex, against the rule of base64."""
    return field_full_name in _hex_fields()


def is_enum_number_in_json(field_full_name: str) -> bool:
    """Whether the format's JSON writes this enum field as a number, against the rule of names."""
    packages = (package for entry in tables()["format"] for package in entry.get("enum_numbers_in_json", ()))
    return any(field_full_name.startswith(f"{package}.") for package in packages)


@functools.cache
def _embedded_types() -> dict[str, str]:
    return {field: held for entry in tables()["format"] for field, held in entry.get("embedded", {}).items()}


@functools.cache
def _hex_fields() -> frozenset[str]:
    return frozenset(field for entry in tables()["format"] for field in entry.get("hex_in_json", ()))
