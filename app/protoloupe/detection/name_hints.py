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
    is_telling: bool  # no other format's pattern fits as closely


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
    if not layers:
        return hints
    used = {traits.name for traits in layers}
    roots = (root for format in formats for root in format.roots if root.layers and not used.isdisjoint(root.layers))
    return hints | {root.full_name: NameHint(1, True) for root in roots}


def _by_patterns(formats: Sequence[Format], names: Sequence[str]) -> dict[str, NameHint]:
    closeness: dict[Format, int] = {}
    for name in filter(None, names):
        for plain_part, pattern, format in _patterns(tuple(formats)):
            if plain_part in name and fnmatchcase(name, pattern):
                closeness[format] = max(len(pattern), closeness.get(format, 0))
    best = max(closeness.values(), default=0)
    is_alone = list(closeness.values()).count(best) == 1
    return {
        root.full_name: NameHint(length, is_alone and length == best)
        for format, length in closeness.items()
        for root in format.roots
    }


@functools.lru_cache(8)
def _patterns(formats: tuple[Format, ...]) -> list[tuple[str, str, Format]]:
    """Each pattern after its plain end, which rules out most names before `fnmatchcase` compiles anything."""
    return [
        (pattern.rstrip("*").replace("]", "*").replace("?", "*").rpartition("*")[2], pattern, format)
        for format in formats
        for pattern in format.file_patterns
    ]
