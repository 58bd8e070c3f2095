"""Whether data is protobuf at all. Only then are bytes that do not parse damage; otherwise they are not recognised."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from math import log2
from typing import Final

from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context, TextNotation
from protoloupe.containers.stack import Stack
from protoloupe.detection import evidence, signatures
from protoloupe.detection.diagnosis import likely_cause, other_format
from protoloupe.detection.record_sample import Sample
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

_SURE_BITS: Final = 12.0
_MOST_BITS_NEEDED: Final = 20.0
_SAMPLED_FRAMES: Final = 64


class Recognition(IntEnum):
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
    recognition, cause = _recognise(stack, context, type_fits, is_container_chosen)
    if recognition is Recognition.UNRECOGNISED:
        cause = likely_cause(stack.content) or "no known type fits, and too little of the data reads as protobuf"
    if cause and (member := archive_member(stack)):
        cause = f"in the zip member {member!r}, {cause}"
    return Verdict(recognition, cause, type_fits, is_container_chosen)


def _recognise(stack: Stack, context: Context, type_fits: bool, is_chosen: bool) -> tuple[Recognition, str]:
    content, framing = stack.content, stack.framing
    is_spelled = stack.text is not None or isinstance(framing, TextNotation)
    if is_spelled or (type_fits and framing and framing.score(content) >= 1):
        return Recognition.PROTOBUF, ""
    sample = Sample(stack, context)
    if sample.text:
        return Recognition.PROTOBUF, ""
    messages = [each.rope or Rope(each.head) for each in sample.messages]
    parses = _has_sound_frames(stack) and all(map(evidence.parses, messages))
    parses &= bool(messages) or not stack.record_layers
    # A header that was only guessed may be the start of another format.
    outer = content if is_chosen else stack.data
    named = None if parses else other_format(outer)
    if not named and not (is_chosen and parses):
        named = signatures.by_packing(outer, also_parses=parses)
        if not named and (framing or not parses):  # a long list of small numbers fits any framing
            named = signatures.by_framing(outer, also_parses=parses)
    if named:
        return Recognition.OTHER_FORMAT, named

    is_in_archive = bool(archive_member(stack))
    is_text = all(map(evidence.could_be_text, messages))
    if parses and not any(problem.is_damage for problem in stack.problems):
        is_chance = is_in_archive and is_text and not context.message_type and content.read(0, 1) != b"\n"
        return Recognition.UNRECOGNISED if is_chance and not type_fits else Recognition.PROTOBUF, ""
    bits = 0.0 if is_text else _weigh(messages)  # text would count as strings
    # The more bytes there are, the more of them should speak for it.
    needed = min(2 + 2 * log2(content.size + 1), _SURE_BITS if type_fits else _MOST_BITS_NEEDED)
    if (bits >= needed and (bits >= _SURE_BITS or type_fits or parses)) or (context.message_type and type_fits):
        return Recognition.PROTOBUF, ""
    is_on_users_word = context.message_type or (is_chosen and not is_in_archive)
    is_plausible = bits >= needed or parses or type_fits or is_on_users_word
    return Recognition.PLAUSIBLE if is_plausible else Recognition.UNRECOGNISED, ""


def _has_sound_frames(stack: Stack) -> bool:
    sampled = islice(frames(stack.framing, stack.content), _SAMPLED_FRAMES) if stack.framing else ()
    return not any(isinstance(frame, Fault) for frame in sampled)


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
    """The name of the zip member that is open, if one is."""
    layers = zip(stack.layers, stack.opened, strict=False)
    return next((opened.note for name, opened in layers if name.partition(":")[0] == "zip"), "")
