"""The diff of two models: the usual walk, with their parts paired by name and their weights compared by value."""

from __future__ import annotations

from collections.abc import Container, Iterator

from protoloupe import progress
from protoloupe.analysis.diff import comparison
from protoloupe.analysis.diff.alignment import AlignmentStep, Elements
from protoloupe.analysis.diff.common_bytes import CommonRuns
from protoloupe.analysis.diff.differences import Difference
from protoloupe.analysis.diff.model_parts import MANY, ModelParts
from protoloupe.analysis.diff.weights import changes_in_data_files, weight_change
from protoloupe.analysis.models.loading import find_model
from protoloupe.errors import LimitError
from protoloupe.tree.list_nodes import ListNode, RepeatedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.traversal import Walk


def compare_models(old: Node, new: Node, groups: bool) -> Iterator[Difference]:
    """Two roots. Where either has no graph that can be read, they are compared as any data is."""
    try:
        ours, theirs = find_model(old.snapshot), find_model(new.snapshot)
    except LimitError:
        ours = theirs = None
    if not ours or not theirs:
        yield from comparison.compare(old, new)
        return
    yield from _ModelComparison(ModelParts(ours, theirs), groups).run(old, new)
    yield from changes_in_data_files(old, new, (ours, theirs))


class _ModelComparison(comparison.Comparison):
    def __init__(self, parts: ModelParts, groups: bool) -> None:
        super().__init__(CommonRuns())
        self._parts, self._groups = parts, groups
        self._subject = "", False  # the name of the part that the walk is in, and whether many in its list differ

    def run(self, old: Node, new: Node) -> Iterator[Difference]:
        for difference in super().run(old, new):
            name, is_one_of_many = self._subject
            yield difference._replace(subject=name, is_one_of_many=is_one_of_many)

    def _messages(self, old: MessageNode, new: MessageNode, covered: Container[str] = ()) -> Walk[Difference]:
        change = weight_change(old, new)
        yield from change.differences
        yield super()._messages(old, new, change.covered)

    def _elements(self, old: ListNode, new: ListNode, ours: Elements, theirs: Elements) -> Walk[Difference]:
        paired = self._parts.paired(old, new) if isinstance(old, RepeatedNode) else None
        if not paired:
            yield super()._elements(old, new, ours, theirs)
            return
        steps = [step for step in paired.steps() if not self._is_untouched(step, ours, theirs)]
        groups, outer = paired.groups(steps) if self._groups else [], self._subject
        grouped = {step for group in groups for step in group}
        yield from map(paired.summary, groups)
        for step in steps:
            self._subject = printable(paired.identity_of(step).name), len(steps) > MANY
            if step not in grouped:
                yield self._step(old, new, ours, theirs, step)
            elif step.places:
                yield self._step(old, new, ours, theirs, step._replace(places=None))
        self._subject = outer

    def _is_untouched(self, step: AlignmentStep, ours: Elements, theirs: Elements) -> bool:
        if step.places or not (step.in_old and step.in_new):
            return False
        progress.report("Comparing", step.old, len(ours.items))
        one, other = ours.items[step.old], theirs.items[step.new]
        return one.head == other.head and one.missing == other.missing and self._runs.equal(one.content, other.content)
