"""Whether data is protobuf at all. Only then are bytes that do not parse damage; otherwise they are not recognised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice
from math import log2
from typing import Final

from protoloupe.containers import evidence, registry
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind
from protoloupe.detection import signatures
from protoloupe.detection.likely_cause import likely_cause, other_format
from protoloupe.detection.record_sample import Sample
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

_SURE_BITS: Final = 12.0
_MOST_BITS_NEEDED: Final = 20.0
_SAMPLED_FRAMES: Final = 64


class Recognition(IntEnum):
    """How sure it is that data is protobuf."""

    OTHER_FORMAT = 0  # a signature names it
    UNRECOGNISED = 1
    PLAUSIBLE = 2  # too short to be sure of, or protobuf only on the user's word
    PROTOBUF = 3


@dataclass(frozen=True)
class Verdict:
    """What a document's bytes were taken for when they were opened, and what may therefore be done to them."""

    recognition: Recognition = Recognition.PROTOBUF
    cause: str = ""  # for data that is not recognised: what it is, or seems to be
    type_fits: bool = False
    is_container_chosen: bool = False

    @property
    def is_recognised(self) -> bool:
        return self.recognition >= Recognition.PLAUSIBLE

    @property
    def allows_edits(self) -> bool:
        return self.is_recognised or self.is_container_chosen


def judge(stack: Stack, context: Context, *, type_fits: bool, is_container_chosen: bool) -> Verdict:
    """`context.message_type` is the type that the user chose, if any. Reads a bounded sample."""
    verdict = Verdict(type_fits=type_fits, is_container_chosen=is_container_chosen)
    if type_fits and stack.framing and stack.framing.score(stack.content) >= 1:
        return verdict
    sample = Sample(stack, context)
    if sample.text:
        return verdict
    messages = [each.rope or Rope(each.head) for each in sample.messages]
    parses = _parses(stack, messages)
    cause = _other_format(stack, parses, is_container_chosen) or ""
    recognition = Recognition.OTHER_FORMAT if cause else _recognise(stack, context, verdict, messages, parses)
    if recognition is Recognition.UNRECOGNISED:
        shown = messages[0] if messages and registry.has_source(stack.layers) else stack.content
        cause = likely_cause(shown) or "no known type fits, and too little of the data reads as protobuf"
    if cause and (member := archive_member(stack)):
        cause = f"in the zip member {member!r}, {cause}"
    return replace(verdict, recognition=recognition, cause=cause)


def _recognise(stack: Stack, context: Context, known: Verdict, messages: list[Rope], parses: bool) -> Recognition:
    """How sure it is that data in no other known format is protobuf."""
    is_in_archive = bool(archive_member(stack))
    is_text = all(map(evidence.could_be_text, messages))
    if parses and not any(problem.is_damage for problem in stack.problems):
        is_chance = is_in_archive and is_text and not context.message_type and stack.content.read(0, 1) != b"\n"
        return Recognition.UNRECOGNISED if is_chance and not known.type_fits else Recognition.PROTOBUF
    if context.message_type and known.type_fits:
        return Recognition.PROTOBUF
    bits = 0.0 if is_text else _weigh(messages)  # text would count as strings
    is_on_users_word = bool(context.message_type) or (known.is_container_chosen and not is_in_archive)
    return _by_evidence(bits, stack.content.size, known.type_fits, parses, is_on_users_word)


def _other_format(stack: Stack, parses: bool, is_chosen: bool) -> str | None:
    """A sentence that names the format that the data is in, if that is not protobuf."""
    if (is_chosen and parses) or registry.has_source(stack.layers):
        return None
    outer = stack.content if is_chosen else stack.data  # a header that was only guessed may start another format
    named = None if parses else other_format(outer)
    named = named or signatures.by_packing(outer, also_parses=parses)
    if not named and (stack.framing or not parses):  # a long list of small numbers fits any framing
        return signatures.by_framing(outer, also_parses=parses)
    return named


def _by_evidence(bits: float, size: int, type_fits: bool, parses: bool, is_on_users_word: bool) -> Recognition:
    """For damaged data. The more bytes there are, the more of them should speak for it."""
    needed = min(2 + 2 * log2(size + 1), _SURE_BITS if type_fits else _MOST_BITS_NEEDED)
    if bits >= needed and (bits >= _SURE_BITS or type_fits or parses):
        return Recognition.PROTOBUF
    is_plausible = bits >= needed or parses or type_fits or is_on_users_word
    return Recognition.PLAUSIBLE if is_plausible else Recognition.UNRECOGNISED


def _parses(stack: Stack, messages: list[Rope]) -> bool:
    """Whether the first frames and the messages in them are sound."""
    sampled = islice(frames(stack.framing, stack.content), _SAMPLED_FRAMES) if stack.framing else ()
    if any(isinstance(frame, Fault) for frame in sampled):
        return False
    return all(map(evidence.parses, messages)) if messages else not stack.record_layers


def _weigh(messages: list[Rope]) -> float:
    """Each record that does not parse counts against the others."""
    bits = best = 0.0
    for message in messages:
        bits += evidence.weigh(message)
        best = max(best, bits)
        if best >= evidence.PLENTY:
            break
        bits -= 0 if evidence.parses(message) else 8
    return best


def archive_member(stack: Stack) -> str:
    """The name of the archive member that is open, if one is."""
    layers = zip(stack.layers, stack.opened, strict=False)
    return next((opened.note for name, opened in layers if registry.traits_of(name).kind is ContainerKind.ARCHIVE), "")
