"""The layers and the message type of a file or a field. Each layer is unwrapped once.

The types tried are the one that the user chose; or else all of the user's, and the bundled roots that may fit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.containers import registry
from protoloupe.containers.probe import Soundness, examine
from protoloupe.containers.protocols import Context, Likeness, TextNotation
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind
from protoloupe.detection.layers import LayerDetector, Ranker
from protoloupe.detection.name_hints import name_hints
from protoloupe.detection.ranking import Candidate, first_of_each_name, rank_sample, rank_types, root_filter
from protoloupe.detection.record_sample import Sample
from protoloupe.detection.text_headers import follow_headers
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.notation.notes import TextNote
    from protoloupe.schema.registry import Registry

_MAX_CANDIDATES: Final = 10
_MAX_TRIED: Final = 3
_FIELD_SAMPLE_SIZE: Final = 160 << 10  # more than a block of zstd, which unpacks only whole
_FIELD_MAX_UNPACKED: Final = 2 << 20


class Detection(NamedTuple):
    """The result of detection: the opened layers, the message type and the runners-up."""

    stack: Stack
    message_type: Descriptor | None
    candidates: Sequence[Candidate]  # the best few in which anything matches
    unread_notation: str | None = (
        None  # the stack stops at text in this notation: no type fits, and it is too large to do without
    )
    registry: Registry | None = None  # with the .proto files that a text's headers name
    header_notes: Sequence[TextNote] = ()
    own_type: Descriptor | None = None  # for text that no type fits, one made from its names

    @property
    def why_unread(self) -> str:
        return self.header_notes[0].what if self.header_notes else "no known type has its names"


def identify(
    data: Rope,
    context: Context,
    *,
    name: str = "",
    layers: Sequence[str] | None = None,
    raw: bool = False,
    folder: Path | None = None,
) -> Detection:
    """Detects what `layers` and `context.message_type` leave open. With `raw` there is no type.

    `folder` is where the file lies, and so where the .proto files that it names may be.
    """
    context = replace(context, message_type=None) if raw else context
    rank = _ranker(context, name) if not raw else lambda sample: []
    sample, unopened = _open_up_to_text(data, replace(context, type_fit=_type_fit(context)), layers, rank)
    context = replace(context, path=None)
    if registry.notation_of(unopened) == "text" and not raw and not context.message_type:
        return _open_text_by_headers(sample, unopened, context, name, folder)
    if unopened:
        return _open_text(sample, unopened, context, rank)
    return _with_type(sample, context, rank, raw)


def identify_type(stack: Stack, context: Context, *, name: str = "", raw: bool = False) -> Detection:
    """Detects only the type, within layers that are open and need none."""
    context = replace(context, message_type=None) if raw else context
    return _with_type(Sample(stack, context), context, _ranker(context, name) if not raw else lambda sample: [], raw)


def _with_type(sample: Sample, context: Context, rank: Ranker, raw: bool) -> Detection:
    if not raw and not context.message_type and (stated := _stated(sample, context, rank)):
        candidates = [stated._replace(score=1.0, is_good_fit=True), *_type_and_candidates(rank(sample), context)[1]]
        return Detection(sample.stack, stated.descriptor, first_of_each_name(candidates))
    return Detection(sample.stack, *_type_and_candidates(rank(sample), context))


def stated_registry(data: Rope, context: Context, layers: Sequence[str] | None, folder: Path | None) -> Registry:
    """The context's schemas, with the .proto files that the data's own headers name."""
    with suppress(FormatError, LimitError):
        sample, unopened = _open_up_to_text(data, context, layers, lambda sample: [])
        if registry.notation_of(unopened) == "text":
            return follow_headers(sample.stack.content, context.registry, folder).registry
    return context.registry


def _open_up_to_text(
    data: Rope, context: Context, layers: Sequence[str] | None, rank: Ranker
) -> tuple[Sample, list[str]]:
    """Open the layers that need no type. Also gives those that are left."""
    context = replace(context, likeness=_likeness)
    if context.path and context.path.is_dir() and not registry.has_source((layers or ())[:1]):
        layers = (registry.FOLDER, *(layers or ()))
    if layers is None:
        detector = LayerDetector(data, context, rank, searches_text=True)
        detector.open_layers()
        return _inside_entries(detector.sample, context), [detector.notation.name] if detector.notation else []
    stack, unopened = Stack(data), list(layers)
    while unopened and (stack.framing or not registry.traits_of(unopened[0]).notation):
        stack = stack.push(unopened.pop(0), context)
    return _inside_entries(Sample(stack, context), context), unopened


def _likeness(data: Rope, context: Context) -> Likeness:
    from protoloupe.detection.entries import likeness  # only a source needs it

    return likeness(data, context)


def _inside_entries(sample: Sample, context: Context) -> Sample:
    if not registry.awaits_entry_layers(sample.stack.layers):
        return sample
    from protoloupe.detection.entries import entry_layers

    return Sample(sample.stack.push_all(entry_layers(sample.stack, context), context), context)


def _stated(sample: Sample, context: Context, rank: Ranker) -> Candidate | None:
    """The type that a layer states, which decides before any score does.

    A header that gives only a place in a file is taken to mean another file if not one field fits, and a guess does.
    """
    if sample.stack.framing and (named := sample.stack.framing.stated_type(context.registry)):
        return rank_sample(sample, context, [named])[0]
    if not (types := sample.stated_types()):
        return None
    best = rank_sample(sample, context, types)[0]
    return None if best.total and not best.matched and _type_and_candidates(rank(sample), context)[0] else best


def _type_fit(context: Context) -> Callable[[Rope], float] | None:
    """The share of fields that match, in steps so coarse that an edit leaves it as it is."""
    types = [context.message_type] if context.message_type else context.registry.user_types()

    def fit(data: Rope) -> float:
        best = rank_types(Stack(data), context, types)[0]
        if not best.matched or not (best.is_good_fit or context.message_type):
            return 0.0
        return 1.0 if best.matched == best.total else 0.5 if 2 * best.matched >= best.total else 0.0

    return fit if types else None


def _ranker(context: Context, name: str) -> Ranker:
    @functools.cache
    def rank(sample: Sample) -> list[Candidate]:
        if context.message_type:
            return rank_sample(sample, context, [context.message_type])
        may_fit = root_filter(sample, name_hints(sample, context, name))
        roots = [root.descriptor for root in context.registry.roots(may_fit)]
        return rank_sample(sample, context, [*context.registry.user_types(), *roots], name)

    return rank


def _type_and_candidates(ranked: Sequence[Candidate], context: Context) -> tuple[Descriptor | None, list[Candidate]]:
    detected = ranked[0].descriptor if ranked and ranked[0].is_good_fit else None
    return context.message_type or detected, [each for each in ranked[:_MAX_CANDIDATES] if each.score and each.matched]


def _open_text_by_headers(
    sample: Sample, layers: Sequence[str], context: Context, name: str, folder: Path | None
) -> Detection:
    stated = follow_headers(sample.stack.content, context.registry, folder)
    context = replace(context, registry=stated.registry, message_type=stated.message_type)
    detection = _open_text(sample, layers, context, _ranker(context, name))
    stack, notes = detection.stack, stated.notes
    if notes and detection.message_type:
        guess = "" if stated.message_type else f"; {detection.message_type.full_name} is a guess"
        notes = tuple(replace(note, message=note.message + guess, what=note.what + guess) for note in notes)
    if notes and stack.text is not None:
        text = replace(stack.opened[-1], problems=(*notes, *stack.opened[-1].problems))
        stack = replace(stack, opened=(*stack.opened[:-1], text))
    return detection._replace(stack=stack, registry=stated.registry, header_notes=notes)


def _open_text(sample: Sample, layers: Sequence[str], context: Context, rank: Ranker) -> Detection:
    outer = sample.stack
    notation = registry.find(layers[0])[0]
    assert isinstance(notation, TextNotation)
    sample.text = notation, outer.content
    message_type, candidates = _type_and_candidates(rank(sample), context)
    if message_type:
        tied = [each.descriptor for each in candidates[1:_MAX_TRIED] if each.score == candidates[0].score]
        stack, message_type = _read_as_any(outer, layers, context, [message_type, *tied])
        return Detection(stack, message_type, sorted(candidates, key=lambda each: each.descriptor is not message_type))
    from protoloupe.containers.encodings.text_json import MAX_TEXT_SIZE

    if all(name.isdigit() for name in notation.top_level_names(outer.content)):
        stack = outer.push_all(layers, context)
        if not (stack.problems and registry.notation_of(layers) == "json"):  # or else the keys only look like numbers
            return Detection(stack, None, candidates)
    if outer.content.size > MAX_TEXT_SIZE:
        return Detection(outer, None, candidates, notation.name)
    from protoloupe.notation.names.own_type import own_type

    own = own_type(notation.all_names(outer.content), registry.notation_of(layers) or "text")
    return Detection(outer.push_all(layers, replace(context, message_type=own)), None, candidates, own_type=own)


def _read_as_any(
    outer: Stack, layers: Sequence[str], context: Context, types: Sequence[Descriptor]
) -> tuple[Stack, Descriptor]:
    """Types that know the same names may still differ in the values that they take."""
    errors = []
    for descriptor in types:
        try:
            return outer.push_all(layers, replace(context, message_type=descriptor)), descriptor
        except FormatError as error:
            errors.append(error)
    if len(errors) > 1:
        outer.push_all(layers, context)  # a syntax error is the cause, if there is one
    raise errors[0]


def detect_field_layers(data: Rope, context: Context) -> tuple[str, ...]:
    """The layers inside one bytes or string field that lead to a message. Unpacks only the start of a large one."""
    head = data.read(0, 16)
    if data.size < 3 or (data.size < 16 and head.isdigit()):  # a number is seldom meant as hex
        return ()
    is_whole = data.size <= _FIELD_SAMPLE_SIZE or any(
        each.score(data) for each in registry.CONTAINERS if each.is_read_whole or each.kind is ContainerKind.SOURCE
    )
    context = replace(context, message_type=None, max_unpacked=min(context.max_unpacked, _FIELD_MAX_UNPACKED))
    detector = LayerDetector(data if is_whole else data.slice(0, _FIELD_SAMPLE_SIZE), context, lambda sample: [])
    try:
        detector.open_layers()
    except FormatError:
        return ()
    except LimitError:
        return (*detector.sample.stack.layers, detector.opening)
    sample, stack = detector.sample, detector.sample.stack
    if detector.notation:
        sample.text = detector.notation, stack.content
        return (
            (*stack.layers, detector.notation.name)
            if _type_and_candidates(_ranker(context, "")(sample), context)[0]
            else ()
        )
    return stack.layers if stack.layers and _is_sound(stack, is_whole) and sample.shape.orderliness() >= 0.45 else ()


def _is_sound(stack: Stack, is_whole: bool) -> bool:
    """Whether the layers hold a sound message or stream. One that was opened from a sample may be cut off."""
    if is_whole and any(problem.is_damage for problem in stack.problems):
        return False
    if stack.framing:
        return stack.framing.score(stack.content) > (0.6 if is_whole else 0.5)
    return examine(stack.content) >= (Soundness.WHOLE if is_whole else Soundness.CUT_OFF)
