"""Which root types a file's name points to, or the name of its archive member, or a layer that is one format's own."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.containers import registry
from protoloupe.containers.traits import ContainerKind

if TYPE_CHECKING:
    from protoloupe.containers.protocols import Context
    from protoloupe.detection.record_sample import Sample
    from protoloupe.schema.catalogue import Format


class NameHint(NamedTuple):
    """What a name says for one root type."""

    closeness: int  # the length of the pattern that fits
    is_distinctive: bool  # no other format's pattern fits as closely
    is_own_suffix: bool = False  # and it is a suffix, which says more than a whole name such as status.bin


NO_HINT: Final = NameHint(0, False)


def name_hints(sample: Sample, context: Context, name: str) -> dict[str, NameHint]:
    """By the full name of the root."""
    stack, formats = sample.stack, context.registry.formats
    layers = [registry.traits_of(layer) for layer in stack.layers]
    names = [PurePath(name).name.lower()]
    for traits, opened in zip(layers, stack.opened, strict=False):
        if traits.kind is ContainerKind.ARCHIVE:
            names.insert(0, opened.note.rpartition("/")[2].lower())
        elif traits.kind is ContainerKind.COMPRESSION and names[0].endswith(traits.suffixes):
            names.insert(0, names[0].rpartition(".")[0])
    hints = _by_patterns(formats, names)
    if not hints and stack.framing:  # a framing that is one format's own says as much as its suffix would
        hints = _by_patterns(formats, [name.rpartition("/")[2].lower() for name in stack.framing.file_names()])
    used = {traits.name for traits in layers}
    roots = (root for format in formats for root in format.roots if root.layers and not used.isdisjoint(root.layers))
    return {root.full_name: NameHint(1, True) for root in (roots if used else ())} | hints


def _by_patterns(formats: Sequence[Format], names: Sequence[str]) -> dict[str, NameHint]:
    closest: dict[Format, str] = {}
    for name in filter(None, names):
        for plain_part, pattern, format in _patterns(tuple(formats)):
            if plain_part in name and fnmatchcase(name, pattern):
                closest[format] = max(pattern, closest.get(format, ""), key=len)
    hints: dict[str, NameHint] = {}
    for format, pattern in closest.items():
        is_distinctive = sum(len(each) >= len(pattern) for each in closest.values()) == 1
        hint = NameHint(len(pattern), is_distinctive, is_distinctive and pattern.startswith("*."))
        hints |= {root.full_name: hint for root in format.roots}
    return hints


@functools.lru_cache(8)
def _patterns(formats: tuple[Format, ...]) -> list[tuple[str, str, Format]]:
    """Each pattern after its plain end, which rules out most names before `fnmatchcase` compiles anything."""
    return [
        (pattern.rstrip("*").replace("]", "*").replace("?", "*").rpartition("*")[2], pattern, format)
        for format in formats
        for pattern in format.file_patterns
    ]
