"""The other parts of a document's file that hold messages: the members of an archive, the columns of a database."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import open_stack
from protoloupe.document.document import Document, Options
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope

_TYPED_ALIKE: Final = 3  # after so many members of one folder and suffix agree, the rest are listed as they were


class FilePart(NamedTuple):
    """One member or column, or one of the messages in a text."""

    layers: tuple[str, ...]  # that lead to it
    inner: tuple[str, ...] = ()  # the layers inside it, where they are known already
    type_name: str = ""
    note: str = ""  # of a message in a text: where it is

    @property
    def detail(self) -> str:
        return self.note or ", in ".join(filter(None, [self.type_name, ", ".join(self.inner)]))

    @property
    def name(self) -> str:
        return self.layers[-1].partition(":")[2] or ", ".join(self.layers)


def list_parts(document: Document) -> Iterator[FilePart]:
    """Innermost layer first, and in each the likeliest first. The part that is open is among them."""
    stack, options = document.snapshot.stack, _detecting(document.options)
    for depth, layer in reversed(list(enumerate(stack.opened))):
        outer = stack.lasting_layers[:depth]
        if layer.members:
            yield from _typed_members(outer, layer.members(), options)
        elif layer.lasting_name and layer.framing:
            yield from (FilePart((*outer, each)) for each in (layer.lasting_name, *layer.choices))
    yield from messages_in_text(document)


def messages_in_text(document: Document) -> Iterator[FilePart]:
    """Where a log or a URL spells several messages: the one that is open, then the others."""
    stack = document.snapshot.stack
    for depth, layer in enumerate(stack.opened):
        if layer.choice_notes:
            yield FilePart(stack.layers[: depth + 1], stack.layers[depth + 1 :], note=layer.note)
        for choice, note in layer.choice_notes.items():
            outer = (*stack.lasting_layers[:depth], choice)
            layers = outer
            with suppress(FormatError, LimitError):
                layers = tuple(options_for_part(document, outer).layers or outer)
            yield FilePart(outer, layers[len(outer) :], note=note)


def _typed_members(outer: Sequence[str], members: Iterator[tuple[str, Rope]], options: Options) -> Iterator[FilePart]:
    seen: defaultdict[object, list[FilePart | None]] = defaultdict(list)
    for count, (layer, data) in enumerate(members):
        progress.report("Listing members", count)
        name = layer.partition(":")[2]
        alike = seen[posixpath.dirname(name), posixpath.splitext(name)[1], data.read(0, 1)]
        is_known = len(alike) == _TYPED_ALIKE and len(set(alike)) == 1
        if not is_known:
            alike.append(_described(data, name, options))
        if part := alike[-1]:
            yield part._replace(layers=(*outer, layer))


def _described(data: Rope, name: str, options: Options) -> FilePart | None:
    """None for what is not protobuf."""
    try:
        detection = options.identify(data, name)
    except (FormatError, LimitError):
        return None
    if detection.unread_notation or not options.decoding(detection).verdict.is_recognised:
        return None
    type_name = detection.message_type.full_name if detection.message_type else "no known type"
    return FilePart((), detection.stack.lasting_layers, type_name)


def options_for_part(document: Document, outer: Sequence[str]) -> Options:
    """For opening the file through these layers. What lies inside them, and its type, are detected afresh."""
    options = _detecting(document.options)
    if registry.awaits_entry_layers(outer):
        return replace(options, layers=tuple(outer))
    inner = open_stack(document.stored, outer, Context(options.registry, None, options.max_unpacked)).content
    found = options.identify(inner, outer[-1].partition(":")[2])
    return replace(options, layers=(*outer, *found.stack.lasting_layers, *filter(None, [found.unread_notation])))


def _detecting(options: Options) -> Options:
    return Options(options.registry, max_unpacked=options.max_unpacked)
