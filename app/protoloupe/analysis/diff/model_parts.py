"""Pair the nodes, weights and declared values of two models by their names, and group many alike differences."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Final, NamedTuple

from protoloupe.analysis.diff.alignment import AlignmentStep
from protoloupe.analysis.diff.differences import Difference, Mark, Side
from protoloupe.analysis.diff.identity import pairs_in_turn, unique_pairs
from protoloupe.analysis.diff.order import Gap, split_at_kept_pairs
from protoloupe.analysis.models.network import QUANTIZED_SUFFIX, GraphNode, Model, Weight, describe_type
from protoloupe.display import counted
from protoloupe.tree.field_path import Index
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.scalar_text import printable

MANY: Final = 20  # more alike differences than this, in one list, become one
_NAMES_LISTED: Final = 2
_KINDS_LISTED: Final = 3


class Identity(NamedTuple):
    """What an element of one of a model's lists is called, and how it is known again in another model."""

    name: str = ""
    noun: str = "item"
    kind: str = ""  # a node's operator, or a weight's type and shape
    keys: tuple[Hashable, ...] = ()  # the best first; None where it lacks one


class PairedList(NamedTuple):
    """Two lists of a model's parts, with the identity of each element."""

    old: ListNode
    new: ListNode
    ours: Sequence[Identity]
    theirs: Sequence[Identity]

    def steps(self) -> Iterator[AlignmentStep]:
        """Every pair, arrival and removal, in the new list's order."""
        pairs = self._pairs()
        gaps, taken = self._gaps(pairs), set(pairs.values())
        for gap in gaps:
            yield from (AlignmentStep(was, gap.new.start, in_new=False) for was in gap.old if was not in taken)
            for at in gap.new:
                if at in pairs:
                    origin = gaps[bisect_right(gaps, pairs[at], key=lambda each: each.old.start) - 1]
                    yield AlignmentStep(pairs[at], at, places=(gap.old.start, origin.new.start))
                else:
                    yield AlignmentStep(gap.old.stop, at, in_old=False)
            if gap is not gaps[-1]:
                yield AlignmentStep(gap.old.stop, gap.new.stop)

    def identity_of(self, step: AlignmentStep) -> Identity:
        return self.theirs[step.new] if step.in_new else self.ours[step.old]

    def groups(self, steps: Sequence[AlignmentStep]) -> list[list[AlignmentStep]]:
        """The moves, and the arrivals and the removals of each kind, where there are many."""
        alike: dict[Hashable, list[AlignmentStep]] = {}
        for step in steps:
            if step.places or not (step.in_old and step.in_new):
                kind = "" if step.places else self.identity_of(step).kind
                alike.setdefault((step.in_old, step.in_new, kind), []).append(step)
        return [group for group in alike.values() if len(group) > MANY]

    def summary(self, group: Sequence[AlignmentStep]) -> Difference:
        first, members = group[0], [self.identity_of(step) for step in group]
        noun = f"{'' if first.places else members[0].kind} {members[0].noun}".strip()
        text = printable(counted(len(group), noun))
        sides = Side(self.old.field_path), Side(self.new.field_path)
        if first.places:
            kinds = Counter(each.kind for each in members if each.kind).most_common()
            listed = [f"{count:,} {kind}" for kind, count in kinds[:_KINDS_LISTED]]
            if len(kinds) > _KINDS_LISTED:
                listed.append("…")
            note = printable(f"moved: {', '.join(listed)}" if listed else "moved")
            return Difference(Mark.CHANGED, sides[0], sides[1]._replace(text=text), note, is_summary=True)
        note = printable(", ".join([*(each.name for each in members[:_NAMES_LISTED] if each.name), "…"]))
        if first.in_new:
            return Difference(Mark.ADDED, sides[0], sides[1]._replace(text=text), note, is_summary=True)
        return Difference(Mark.REMOVED, sides[0]._replace(text=text), sides[1], note, is_summary=True)

    def _gaps(self, pairs: dict[int, int]) -> list[Gap]:
        return list(split_at_kept_pairs(Gap(range(len(self.ours)), range(len(self.theirs))), pairs))

    def _pairs(self) -> dict[int, int]:
        """The old position for each new one that has a partner: by each key in turn, then by place and kind."""
        pairs: dict[int, int] = {}
        for rank in range(max(len(each.keys) for each in (*self.ours, *self.theirs))):
            pairs |= unique_pairs(_keys(self.ours, rank, set(pairs.values())), _keys(self.theirs, rank, set(pairs)))
        taken = set(pairs.values())
        for gap in self._gaps(pairs):
            is_swap = len(gap.old) == len(gap.new) == 1
            ours = {at: is_swap or self.ours[at].kind for at in gap.old if at not in taken}
            theirs = {at: is_swap or self.theirs[at].kind for at in gap.new if at not in pairs}
            pairs |= pairs_in_turn(ours, theirs)
        return pairs


class ModelParts:
    """The identities of two models' parts, by their paths."""

    def __init__(self, old: Model, new: Model) -> None:
        self.models = old, new
        self._known = _identities(old), _identities(new)

    def paired(self, old: ListNode, new: ListNode) -> PairedList | None:
        """None unless these are lists of nodes, weights or declared values."""
        if not old.field or not old.field.message_type:
            return None
        ours, theirs = (
            [known.get(str(path / Index.of(at)), Identity()) for at in range(len(items.counted))]
            for known, items, path in zip(self._known, (old, new), (old.field_path, new.field_path), strict=True)
        )
        return PairedList(old, new, ours, theirs) if any(each.keys for each in (*ours, *theirs)) else None


def _keys(identities: Sequence[Identity], rank: int, taken: set[int]) -> dict[int, Hashable]:
    keys = ((at, each.keys[rank]) for at, each in enumerate(identities) if at not in taken and rank < len(each.keys))
    return {at: key for at, key in keys if key}


def _identities(model: Model) -> dict[str, Identity]:
    found: dict[str, Identity] = {}
    for graph in model.graphs:
        for value in graph.values:
            found |= dict.fromkeys(value.declarations, Identity(value.title or value.name, keys=(value.name,)))
        found |= {weight.path: _of_weight(weight) for weight in graph.weights}
        found |= {node.path: _of_node(node) for node in graph.nodes}
    return found


def _of_weight(weight: Weight) -> Identity:
    keys = weight.name, weight.name.removesuffix(QUANTIZED_SUFFIX)
    return Identity(weight.name, "weight", describe_type(weight.type, weight.shape), keys)


def _of_node(node: GraphNode) -> Identity:
    """Many files leave their nodes unnamed. What such a node makes is then its name."""
    reads, makes = tuple(port.value.name for port in node.inputs), tuple(value.name for value in node.outputs)
    keys = node.name, (node.op, reads, makes), makes and (node.op, makes), not node.name and makes
    return Identity(node.title or node.name or ", ".join(makes), "node", node.op, keys)
