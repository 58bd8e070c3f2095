"""How likely it is that some bytes which were found in a text are a message, bare or inside more layers."""

from contextlib import suppress
from itertools import islice
from typing import Final

from protoloupe.containers import evidence, registry
from protoloupe.containers.probe import Soundness, examine, is_in_order
from protoloupe.containers.protocols import Context, Frame, Framing
from protoloupe.containers.traits import SIGNATURE_SIZE, ContainerKind, ContainerTraits
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, guess

ENOUGH_BITS: Final = 12.0  # bits of evidence, as `evidence.py` counts them

_CUT_OFF_COST: Final = 14.0
_STRING_BITS: Final = 12.0
_LAYER_BITS: Final = 8.0  # for a signature, or for a length of several bytes that fits
_MIN_LAYERED_SIZE: Final = 6
_MIN_UNMARKED_SIZE: Final = 17  # above that of most ids
_SAMPLE_SIZE: Final = 4096
_MAX_UNPACKED: Final = 1 << 20
_KINDS: Final = (ContainerKind.COMPRESSION, ContainerKind.HEADER, ContainerKind.FRAMING)


def message_bits(data: Rope, depth: int = 2) -> float:
    """The bits of evidence for a message, which may lie within `depth` binary layers."""
    bits = _bare_bits(data)
    if bits >= ENOUGH_BITS or not depth or data.size < _MIN_LAYERED_SIZE:
        return bits
    head = data.read(0, SIGNATURE_SIZE)
    for traits in registry.of_kind(*_KINDS):
        if bits >= ENOUGH_BITS or traits.is_text or (traits.is_last_resort and data.size < _MIN_UNMARKED_SIZE):
            continue
        if traits.score(data, head) > 0.6:
            with suppress(FormatError):
                bits = max(bits, _bits_inside(traits, data, depth - 1))
    return bits


def _bare_bits(data: Rope) -> float:
    soundness = examine(data)
    if soundness is Soundness.CUT_OFF and data.size > 16:
        return min(evidence.weigh(data) - _CUT_OFF_COST, ENOUGH_BITS)
    if soundness is not Soundness.WHOLE:
        return 0.0
    return evidence.weigh(data) + (_string_bits(data) if is_in_order(data) else 0.0)


def _string_bits(data: Rope) -> float:
    """For the first fields that are all text, tag and length too, which `evidence.weigh` takes for prose."""
    head = data.read(0, _SAMPLE_SIZE)
    bits = 0.0
    with suppress(FormatError):  # the sample may end inside a field
        for field in islice(codec.decode_fields(head), 0 if head[:1].isalnum() else 4):
            payload = head[field.payload_start : field.payload_end]
            is_string = field.wire_type == codec.LENGTH_DELIMITED and guess.is_text(payload, len(payload))
            if is_string and evidence.could_be_text(data.slice(field.start, field.end)):
                bits += min(3 + 1.2 * len(payload), _STRING_BITS)
    return bits


def _bits_inside(traits: ContainerTraits, data: Rope, depth: int) -> float:
    context = Context(Registry(), max_unpacked=_MAX_UNPACKED)
    container = traits.container
    is_marked = bool(traits.signatures)
    try:
        if not isinstance(container, Framing):
            content = container.unwrap(data, context).data
        elif isinstance(frame := container.read_frame(data, 0, data.size), Frame):
            content = data.slice(frame.payload_start, frame.payload_end)
            content = frame.wrapper.unwrap(content, context).data if frame.wrapper else content
            is_marked = frame.payload_start >= 4
        else:
            return 0.0
    except LimitError:
        return ENOUGH_BITS
    bits = message_bits(content, depth)
    return bits + _LAYER_BITS if bits > 0 and is_marked else bits
