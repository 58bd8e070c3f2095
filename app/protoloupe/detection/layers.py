"""Which layers lie around a message, found one at a time from the outside.

A layer with a signature is taken at its word. An encoding is judged by what it decodes to, line by
line and as a whole. A framing or a header competes with the bare reading, on how sound and orderly each is and on
whether a type fits it. What has no mark at all, such as Brotli, is a last resort, for data with no sound reading.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.framings.lines import Lines
from protoloupe.containers.probe import Soundness, examine, is_in_order
from protoloupe.containers.protocols import Context, Frame, Framing, TextNotation
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.detection.ranking import Candidate
from protoloupe.detection.record_sample import Sample
from protoloupe.errors import FormatError, UnsupportedError
from protoloupe.storage.rope import Rope

Ranker = Callable[[Sample], Sequence[Candidate]]
_Scored = tuple[float, ContainerTraits]

MAX_LAYERS: Final = 8
_SURE: Final = 1.0
_LIKELY: Final = 0.6
_FAINT: Final = 0.4  # below this, a score only says that nothing rules the layer out
_SMALL: Final = 4096
_SAMPLED_RECORDS: Final = 3
_PROOF_SIZE: Final = 64  # so many bytes do not unpack to their exact end by chance
_BARE_SCORES: Final = {Soundness.WHOLE: 0.9, Soundness.CUT_OFF: 0.5, Soundness.BROKEN: 0.35, Soundness.NONE: 0.0}


class LayerDetector:
    """Detects and opens the layers of some data. `sample` is the innermost content that it has reached."""

    def __init__(self, data: Rope, context: Context, rank: Ranker, *, searches_text: bool = False) -> None:
        """With `searches_text`, a message is also looked for within other text, which takes too long for each field."""
        self.sample = Sample(Stack(data), context)
        self.notation: TextNotation | None = None  # found inside the layers, and not opened: that takes a type
        self.opening = ""  # the layer that was last tried
        self._context = context
        self._rank = rank
        self._text_kinds = [ContainerKind.ENCODING, *([ContainerKind.EXCERPT] if searches_text else [])]

    def open_layers(self) -> None:
        while not self.sample.stack.framing and len(self.sample.stack.layers) < MAX_LAYERS:
            inner = self._next()
            if inner is None or inner is self.sample:
                return
            self.sample = inner

    def _next(self) -> Sample | None:
        scored = self.sample.scores
        if scored and scored[0][0] >= _SURE:
            return self._open(scored[0][1])
        if inner := self._lines(scored) or self._number_list(scored):
            return inner
        try:
            inner = self._likeliest(scored)
        except FormatError:
            if inner := self._within_text():
                return inner
            raise
        if self.notation:
            return self._within_envelope(self.notation)
        if inner is None or self._is_sound(inner):
            return inner
        return self._last_resort() or self._within_text() or inner

    def _within_envelope(self, notation: TextNotation) -> Sample | None:
        inner = self._within_text(_LIKELY) if self._may_be_envelope(notation) else None
        if inner is None:
            return None
        self.notation = None
        if notation.score(self.sample.stack.content) <= _LIKELY:
            return inner
        doubt = f"a message within the text was read, and the text also reads as {notation.name}"
        return Sample(replace(inner.stack, doubt=doubt), self._context)

    def _may_be_envelope(self, notation: TextNotation) -> bool:
        """Whether JSON, or what passes for text format, may just carry a message: no type has most of its names."""
        content = self.sample.stack.content
        if ContainerKind.EXCERPT not in self._text_kinds:
            return False
        is_text_format = registry.traits_of(notation.name).notation == "text"
        if is_text_format and b"\n" in content.read(0, _SMALL).strip() and notation.score(content) > _LIKELY:
            return False
        self.sample.text = notation, content
        is_chosen = self._context.message_type is not None
        ranked = self._rank(self.sample)[:1]
        return not any((is_chosen or best.is_good_fit) and 2 * best.matched > best.total for best in ranked)

    def _within_text(self, least: float = _FAINT) -> Sample | None:
        """The message in a URL, a log line or the like."""
        content = self.sample.stack.content
        for traits in registry.of_kind(*self._text_kinds):
            if traits.kind is ContainerKind.EXCERPT and is_in_order(content):  # its strings may quote anything
                continue
            if traits.is_last_resort and traits.score(content) >= least and (inner := self._open(traits)):
                return inner
        return None

    def _likeliest(self, scored: list[_Scored]) -> Sample | None:
        content = self.sample.stack.content
        texts = [pair for pair in scored if pair[1].notation or pair[1].kind is ContainerKind.ENCODING]
        bare = examine(content)
        # A message whose field 1 is a long string is all text too, and starts with a newline.
        is_bare_string = bare is Soundness.WHOLE and content.read(0, 1) == b"\n"
        decodings: list[Sample] = []
        for score, traits in texts:
            if isinstance(traits.container, TextNotation):
                if not decodings:
                    self.notation = traits.container
                    return None
            elif not is_bare_string and (inner := self._decoded(score, traits, bare, is_first=not decodings)):
                decodings.append(inner)
                if content.size > _SMALL:
                    break
        if decodings:
            return max(decodings, key=lambda inner: _promise(inner) >= _LIKELY)
        return self._best_reading([pair for pair in scored if pair not in texts], bare)

    def _is_sound(self, reading: Sample) -> bool:
        """Whether a reading leaves no cause to try the last resorts."""
        stack = reading.stack
        if stack.framing:
            fits = any(score > _LIKELY and traits.name == stack.framing.name for score, traits in self.sample.scores)
            return fits and reading.shape.orderliness() >= _FAINT
        if reading is not self.sample:
            return _promise(reading) >= _LIKELY or _may_unpack(reading)
        return not stack.content.size or (
            examine(stack.content) is Soundness.WHOLE and reading.shape.orderliness() >= _LIKELY
        )

    def _last_resort(self) -> Sample | None:
        """A layer with no mark, around the data or around each of its records."""
        outer = self.sample.stack
        content = outer.content
        for traits in registry.record_layers(last_resort=True):
            if traits.score(content) and (inner := self._open(traits)) and self._is_proven(inner):
                return inner
        for layers in self._unproven_streams():
            stack = outer.push_all(layers, self._context)
            if (inner := self._with_record_layers(stack)).stack.layers != stack.layers:
                return inner
        return None

    def _is_proven(self, unpacked: Sample) -> bool:
        """The fewer bytes were unpacked, the more must speak for what came of them."""
        packed = self.sample.stack.content
        if packed.size >= _PROOF_SIZE and not unpacked.stack.opened[-1].problems:
            return True
        if packed.size <= 8 and examine(packed) is Soundness.WHOLE:
            return False
        return _promise(unpacked) > (_FAINT if packed.size > _SMALL else _BARE_SCORES[Soundness.CUT_OFF])

    def _unproven_streams(self) -> Iterator[list[str]]:
        """The framings that cut the start of the data into records, whatever those hold."""
        content = self.sample.stack.content
        for traits in registry.of_kind(ContainerKind.FRAMING):
            if traits.signatures or traits.notation or (traits.screen and not traits.screen(content)):
                continue
            framing = traits.container
            if isinstance(framing, Lines):
                if encoding := framing.encoding_of(content, last_resort=True):
                    yield [framing.name, encoding.name]
            elif isinstance(framing, Framing) and framing.header:
                first = list(islice(frames(framing, content), _SAMPLED_RECORDS))
                if all(isinstance(frame, Frame) and frame.payload_start < frame.payload_end for frame in first):
                    yield [framing.name]

    def _number_list(self, scored: list[_Scored]) -> Sample | None:
        """A list of numbers that fits two encodings is in the one that scores more, unless only the other parses."""
        both = [traits for _, traits in scored if traits.is_number_list][:2]
        readings = {traits: inner for traits in both if len(both) == 2 and (inner := self._open(traits))}
        whole = [traits for traits, inner in readings.items() if examine(inner.stack.content) is Soundness.WHOLE]
        if len(readings) < 2 or not whole:
            return None
        taken = whole[0]
        if len(whole) == 1 and (taken is both[0] or taken.is_seldom_chance):
            return readings[taken]
        both.remove(taken)
        return Sample(_doubted(readings[taken].stack, both[0], both_parse=len(whole) == 2), self._context)

    def _lines(self, scored: list[_Scored]) -> Sample | None:
        """A stream with one encoded message on each line."""
        outer = self.sample.stack
        lines = next((traits.container for _, traits in scored if isinstance(traits.container, Lines)), None)
        if not isinstance(lines, Lines) or not (encoding := lines.encoding_of(outer.content)):
            return None
        stack = outer.push_all([lines.name, encoding.name], self._context)
        rivals = [each for each in registry.CONTAINERS if each.is_number_list and each is not encoding]
        if encoding.is_number_list and rivals and (rival := lines.encoding_of(outer.content, rivals)):
            stack = _doubted(stack, rival, both_parse=True)
        return self._with_record_layers(stack)

    def _open(self, traits: ContainerTraits) -> Sample | None:
        self.opening = traits.name
        try:
            return self._with_record_layers(self.sample.stack.push(traits.name, self._context))
        except UnsupportedError:
            raise
        except FormatError:
            return None

    def _decoded(self, score: float, traits: ContainerTraits, bare: Soundness, *, is_first: bool) -> Sample | None:
        size = self.sample.stack.content.size
        if score > 0.75 and bare is not Soundness.WHOLE:  # little else looks so, so a fault in it is worth raising
            return Sample(self.sample.stack.push(traits.name, self._context), self._context)
        inner = self._open(traits)
        if inner is None or not inner.stack.content.size:
            return None
        if score >= _LIKELY and (bare is not Soundness.WHOLE or size >= 16):
            return inner
        promise = _promise(inner)
        if promise < _LIKELY and is_first and _may_unpack(inner):
            promise = _LIKELY
        if bare is Soundness.WHOLE:
            is_better = promise > _merit(_BARE_SCORES[bare], self.sample)
            return inner if is_better or (score >= _LIKELY and promise > 0.25) else None
        return inner if promise >= (_FAINT if size >= 12 else 0.55) else None

    def _best_reading(self, rivals: list[_Scored], bare: Soundness) -> Sample:
        readings = []
        for score, traits in rivals:
            if (bare is not Soundness.WHOLE or score >= _FAINT) and (inner := self._open(traits)):
                is_lone_record = bare is Soundness.WHOLE and inner.stack.framing and len(inner.messages) == 1
                if score >= _FAINT:
                    readings.append((0.85 * score if is_lone_record else score, inner))
                elif self._is_confirmed(inner):
                    readings.append((score + 0.2, inner))
        if bare is not Soundness.NONE or not readings:
            readings.insert(0, (_BARE_SCORES[bare], self.sample))
        if len(readings) == 1:
            return readings[0][1]
        return max(readings, key=lambda reading: _merit(*reading) + self._type_bonus(reading[1]))[1]

    def _is_confirmed(self, inner: Sample) -> bool:
        """One cut-off record is believed where a type fits it, or behind a header that no message starts with."""
        if self.sample.stack.content.read(0, 2) == b"\0\0":
            return inner.shape.orderliness() >= _FAINT
        return any(best.score >= 0.8 for best in self._rank(inner)[:1])

    def _type_bonus(self, sample: Sample) -> float:
        return sum(best.score - 0.4 for best in self._rank(sample)[:1] if best.is_good_fit)

    def _with_record_layers(self, stack: Stack) -> Sample:
        """A sample of the stack, inside any compression or header that each record of its stream has."""
        sample = Sample(stack, self._context)
        if registry.awaits_entry_layers(stack.layers):
            return sample
        while stack.framing and len(sample.stack.layers) < MAX_LAYERS and (inner := self._inside_records(sample)):
            sample = inner
        return sample

    def _inside_records(self, sample: Sample) -> Sample | None:
        records = [each.rope or Rope() for each in sample.messages[:_SAMPLED_RECORDS]]
        for traits in registry.record_layers():
            if _wraps_all(traits, records):
                return Sample(sample.stack.push(traits.name, self._context), self._context)
        if all(examine(record) is Soundness.WHOLE for record in records):
            return None
        for traits in registry.record_layers(last_resort=True):
            if _wraps_all(traits, records):
                inner = Sample(sample.stack.push(traits.name, self._context), self._context)
                if inner.shape.orderliness() >= _FAINT or self._inside_records(inner):
                    return inner
        return None


def _wraps_all(traits: ContainerTraits, records: Sequence[Rope]) -> bool:
    """A record that might as well be bare goes with those that surely are in the layer."""
    is_wrapped = False
    for record in records:
        if registry.wraps_record(traits, record):
            is_wrapped = True
        elif not (traits.screen and traits.screen(record)):
            return False
    return is_wrapped


def _doubted(stack: Stack, rival: ContainerTraits, *, both_parse: bool) -> Stack:
    verb = "also parse" if both_parse else "do not parse"
    return replace(stack, doubt=f"the numbers were read as {stack.layers[-1]}; they {verb} as {rival.name}")


def _merit(score: float, sample: Sample) -> float:
    return score * (0.3 + 0.7 * sample.shape.orderliness())


def _promise(sample: Sample) -> float:
    """How much decoded bytes look like a message, or like one more layer around one."""
    content = sample.stack.content
    layer_score = max((score for score, _ in sample.scores if score > 0.5), default=0.0)
    return max(layer_score, _merit(_BARE_SCORES[examine(content)], sample))


def _may_unpack(sample: Sample) -> bool:
    """Whether decoded bytes fit a compression that is a last resort."""
    content = sample.stack.content
    return content.size >= 6 and any(each.score(content) for each in registry.record_layers(last_resort=True))
