"""Detection inside a source: whether its entries hold protobuf at all, and in which layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Final, NamedTuple

from protoloupe.containers import evidence, registry
from protoloupe.containers.protocols import Context, Likeness
from protoloupe.containers.sources.entry_stream import entry_runs, prefixes_found
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind
from protoloupe.detection.layers import LayerDetector
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope

_HEAD_SIZE: Final = 160 << 10  # more than a block of zstd, which unpacks only whole
_MAX_UNPACKED: Final = 32 << 20
_SAMPLED_ENTRIES: Final = 12
_SURE_BITS: Final = 12.0


class _Reading(NamedTuple):
    layers: tuple[str, ...]
    likeness: Likeness


def likeness(data: Rope, context: Context) -> Likeness:
    """How much one entry looks like protobuf, inside whatever layers it has."""
    return _read(data, context).likeness


def entry_layers(stack: Stack, context: Context) -> list[str]:
    """The layers of most of the sampled entries, with any compression that only some entries have."""
    readings = [_read(Rope(each), context) for each in _sampled(stack.content)]
    fitting = [each.layers for each in readings if each.likeness]
    inners = Counter(_inside_compression(layers) for layers in fitting).most_common(1)
    if not inners:
        return []
    inner = inners[0][0]
    outer = [layer for layers in fitting for layer in layers[: len(layers) - len(_inside_compression(layers))]]
    return [*dict.fromkeys([*outer, *_signed_anywhere(stack.content)]), *inner]


def _inside_compression(layers: tuple[str, ...]) -> tuple[str, ...]:
    return layers[1:] if layers and registry.traits_of(layers[0]).kind is ContainerKind.COMPRESSION else layers


def _sampled(stream: Rope) -> Iterator[bytes]:
    """Spread over the first megabyte or so."""
    run = next(entry_runs(stream), None)
    payloads = [each for each in run.payloads if each] if run else []
    return islice(payloads, 0, None, len(payloads) // _SAMPLED_ENTRIES + 1)


def _signed_anywhere(stream: Rope) -> list[str]:
    """The compressions with whose signature any entry starts, as where a program packs only its large values."""
    signed = {each.signatures[0]: each.name for each in registry.of_kind(ContainerKind.COMPRESSION) if each.signatures}
    found = prefixes_found(stream, signed)
    return [name for signature, name in signed.items() if signature in found]


def _read(data: Rope, context: Context) -> _Reading:
    is_whole = data.size <= _HEAD_SIZE
    context = replace(context, path=None, max_unpacked=min(context.max_unpacked, _MAX_UNPACKED))
    detector = LayerDetector(data if is_whole else data.slice(0, _HEAD_SIZE), context, lambda sample: [])
    if not data.size or any(each.score(data) for each in registry.of_kind(ContainerKind.SOURCE, ContainerKind.ARCHIVE)):
        return _Reading((), Likeness.NONE)
    try:
        detector.open_layers()
    except FormatError:
        return _Reading((), Likeness.NONE)
    except LimitError:
        return _Reading((*detector.sample.stack.layers, detector.opening), Likeness.PLAUSIBLE)
    sample, stack = detector.sample, detector.sample.stack
    if detector.notation or sample.text:
        fits = context.type_fit and context.type_fit(stack.content) >= 1
        layers = (*stack.layers, detector.notation.name) if detector.notation else stack.layers
        return _Reading(layers, Likeness.TYPED if fits else Likeness.NAMED_FIELDS)
    messages = [each.rope or Rope(each.head) for each in sample.messages[:3]]
    if not is_whole and not stack.layers:
        messages = [data]
    return _Reading(stack.layers, max((_judge(each, context, is_whole) for each in messages), default=Likeness.NONE))


def _judge(message: Rope, context: Context, is_whole: bool) -> Likeness:
    bits, parses = evidence.weigh(message), evidence.parses(message)
    is_text = evidence.could_be_text(message) and message.read(0, 1) != b"\n"
    if not message.size or is_text or not (parses or (not is_whole and bits >= _SURE_BITS)):
        return Likeness.NONE
    if context.type_fit and context.type_fit(message) >= 1:
        return Likeness.TYPED
    return Likeness.SURE if bits >= _SURE_BITS else Likeness.PLAUSIBLE
