"""Which message types fit some data, best first.

One or two matched fields are no good fit by themselves. They are where the file's name or a mark points to that one
format, or where the type is the user's own and fits better than their others. A tie goes to the file's name, then to
the order of the types as given; among the user's, an outer type comes before those that it contains.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context, TextNotation
from protoloupe.containers.stack import Stack
from protoloupe.detection import clues
from protoloupe.detection.name_hints import NO_HINT, NameHint, name_hints
from protoloupe.detection.record_sample import Sample
from protoloupe.detection.type_score import Fit, Fitter, may_fit

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.catalogue import RootType

_ENOUGH_SUPPORT: Final = 3.45
_AMPLE_SUPPORT: Final = 8.0
_NAME_WEIGHT: Final = 1.5  # a name in a text says more than a tag
_MAX_TIED: Final = 64
_MARK_WEIGHT: Final = 3.0
_UNKNOWN_FORGIVEN: Final = 0.75
_TELLING_NAME_LENGTH: Final = 19  # a field's name as long as `model_checkpoint_path` is as good as a mark
_WHOLLY_SAMPLED_TEXT: Final = 32 << 10


class Candidate(NamedTuple):
    """A message type, with how well it fits the data."""

    descriptor: Descriptor
    score: float  # from 0 to 1; above 0.5 for a good fit
    matched: int
    total: int
    is_good_fit: bool

    @property
    def evidence(self) -> str:
        return f"{self.matched} of {self.total} {'field matches' if self.total == 1 else 'fields match'}"


@dataclass
class _Entry:
    descriptor: Descriptor
    fit: Fit
    is_own: bool
    is_good_fit: bool
    hint: int = 0
    is_outer: bool = False

    @property
    def merit(self) -> float:
        net = self.fit.net
        return round(1.2 * net + 0.5 if self.is_own and net >= 0 else net, 6)


def rank_types(stack: Stack, context: Context, types: Sequence[Descriptor], name: str = "") -> list[Candidate]:
    """The stack may stop at text that is not opened yet, or go through it."""
    sample = Sample(stack, context)
    if not sample.text and not stack.framing:
        fitting = (each.container for each in registry.CONTAINERS if each.notation and each.score(stack.content))
        if isinstance(notation := next(fitting, None), TextNotation):
            sample.text = notation, stack.content
    return rank_sample(sample, context, types, name)


def rank_sample(sample: Sample, context: Context, types: Sequence[Descriptor], name: str = "") -> list[Candidate]:
    own_pools = {schema.pool for schema in context.registry.user_schemas}
    roots = {root.full_name: root for format in reversed(context.registry.formats) for root in format.roots}
    hints = name_hints(sample, context, name)
    entries = []
    for descriptor, fit in zip(types, _fits(sample, types), strict=True):
        is_users = descriptor.file.pool in own_pools
        entry = _Entry(descriptor, fit, is_users or descriptor is context.message_type, _is_good_fit(fit))
        if root := roots.get(descriptor.full_name):
            _apply_clues(entry, root, sample, hints.get(root.full_name, NO_HINT))
        entries.append(entry)
    best = max((entry.merit for entry in entries), default=0.0)
    _favour_own([entry for entry in entries if entry.is_own])
    for entry in entries:
        entry.is_good_fit &= best <= 2 * entry.merit + 3  # or the data is more like a type that does not fit either
    entries.sort(key=lambda entry: (entry.is_good_fit, entry.merit, entry.is_outer, entry.hint), reverse=True)
    return first_of_each_name(map(_candidate, entries))


def root_filter(sample: Sample, hints: Mapping[str, NameHint]) -> Callable[[RootType], bool]:
    """A test of whether a bundled root could be a candidate, which needs only the catalogue's index."""

    def is_possible(root: RootType) -> bool:
        return hints.get(root.full_name, NO_HINT).is_own_suffix or _meets_needs(root, sample)

    if not sample.text:
        return lambda root: is_possible(root) and may_fit(root, sample.shape)
    names = sample.top_level_names
    has_extension = any(name.startswith("[") for name in names)
    return lambda root: (
        (not names.isdisjoint(root.field_names) or (has_extension and bool(root.extension_ranges)))
        and is_possible(root)
    )


def _meets_needs(root: RootType, sample: Sample) -> bool:
    if not sample.text:
        return clues.meets_needs(root, sample.shape)
    return sample.text[1].size > _WHOLLY_SAMPLED_TEXT or clues.names_meet_needs(root, sample.top_level_names)


def _has_little_against(fit: Fit, is_vouched_for: bool) -> bool:
    """At least two fields fit, with nothing against them, or little where the format's clues vouch for the type."""
    is_clean = not fit.against or (is_vouched_for and not fit.has_conflict and 3 * fit.against <= fit.support)
    return is_clean and fit.matched >= 2


def _is_ample(fit: Fit, sample: Sample) -> bool:
    return not sample.text and not fit.has_conflict and fit.distinct_support >= _AMPLE_SUPPORT


def _apply_clues(entry: _Entry, root: RootType, sample: Sample, hint: NameHint) -> None:
    """Weigh in what the format says of this root, and the file's name."""
    fit, is_possible = entry.fit, _meets_needs(root, sample)
    is_marked = is_possible and _is_marked(root, fit, sample)
    is_expected = root.is_partial or hint.is_distinctive or _is_ample(fit, sample)
    is_vouched_for = is_marked or (is_possible and bool(root.needs) and is_expected)
    if is_vouched_for:  # then unknown fields are likelier a newer writer's than another format's
        fit = fit._replace(against=fit.against - _UNKNOWN_FORGIVEN * fit.unknown)
    entry.fit, entry.hint = fit, hint.closeness
    if is_marked:  # this helps it to fit, but not to outrank a type of the user's that fits as well
        fit = fit._replace(support=fit.support + _MARK_WEIGHT, distinct_support=fit.distinct_support + _MARK_WEIGHT)
    is_pointed_at = (hint.is_distinctive or is_marked) and _has_little_against(fit, is_vouched_for)
    if (
        hint.is_distinctive and fit.matched == fit.total == 1
    ):  # a lone field will do where little more could be asked for
        is_pointed_at = is_vouched_for if sample.text else len(root.fields) <= 2 and fit.support > 0.5
    is_allowed = is_possible or hint.is_own_suffix or entry.is_own
    entry.is_good_fit = is_allowed and (is_pointed_at or _is_good_fit(fit))


def _is_marked(root: RootType, fit: Fit, sample: Sample) -> bool:
    if not sample.text:
        return clues.has_mark(root, sample.shape)
    return not fit.against and any(len(name) >= _TELLING_NAME_LENGTH for name in sample.top_level_names)


def first_of_each_name(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates with no type name twice: the user's schema may define a bundled type again."""
    by_name: dict[str, Candidate] = {}
    for each in candidates:
        by_name.setdefault(each.descriptor.full_name, each)
    return list(by_name.values())


def _fits(sample: Sample, types: Sequence[Descriptor]) -> Iterable[Fit]:
    if sample.text:
        notation, text = sample.text
        counts = {descriptor: (known, total) for descriptor, known, total in notation.rank(text, types)}
        for known, total in map(counts.__getitem__, types):
            yield Fit(known, total, _NAME_WEIGHT * known, _NAME_WEIGHT * known, total - known, unknown=total - known)
        return
    fitter = Fitter(sample.shape)
    for index, descriptor in enumerate(types):
        progress.report("Ranking types", index, len(types))
        yield fitter.fit(descriptor)


def _is_good_fit(fit: Fit) -> bool:
    """The more there is for a type, the larger the share that may be against it."""
    tolerance = 0.12 if fit.distinct_support < 8 else 0.2 if fit.distinct_support < 20 else 0.35
    is_supported = fit.matched >= 3 and fit.distinct_support - 2 * min(fit.against, 2) >= _ENOUGH_SUPPORT
    return is_supported and fit.against <= tolerance * fit.support


def _favour_own(own: list[_Entry]) -> None:
    """The user gave a schema because they expect the data to be in it."""
    best = max((entry.merit for entry in own), default=0.0)
    tied = [entry for entry in own if entry.merit == best]
    if len(tied) > _MAX_TIED:
        return
    if len(tied) > 1:
        tied = _outermost(tied, own)
    for entry in tied:
        entry.is_outer = True
        fit = entry.fit
        is_plausible = not fit.has_conflict and 3 * fit.matched >= 2 * fit.total
        entry.is_good_fit |= is_plausible and fit.matched > 0 and (len(tied) == 1 or fit.matched >= 3)


def _outermost(tied: list[_Entry], own: list[_Entry]) -> list[_Entry]:
    """The tied types that no other of them contains; of those, the ones that no field uses, if there are any."""
    inside = {entry.descriptor: _contained_types(entry.descriptor) for entry in tied}
    contained = {
        inner for outer, held in inside.items() for inner in held & inside.keys() if outer not in inside[inner]
    }
    outer = [entry for entry in tied if entry.descriptor not in contained]
    used = {f.message_type for e in own for f in e.descriptor.fields if f.message_type is not e.descriptor}
    return [entry for entry in outer if entry.descriptor not in used] or outer


def _contained_types(descriptor: Descriptor) -> set[Descriptor]:
    found: set[Descriptor] = set()
    pending = [descriptor]
    while pending:
        new = {field.message_type for field in pending.pop().fields if field.message_type} - found
        found |= new
        pending += new
    return found


def _candidate(entry: _Entry) -> Candidate:
    merit = max(entry.merit, 0.0)
    score = (merit / (merit + 4) + entry.is_good_fit) / 2
    return Candidate(entry.descriptor, round(score, 4), entry.fit.matched, entry.fit.total, entry.is_good_fit)
