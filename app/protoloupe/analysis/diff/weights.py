"""Compare a model's weights by their values, where their fields would mislead: in data files, or of another type."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from protoloupe import progress
from protoloupe.analysis.diff.differences import Difference, Mark, Side
from protoloupe.analysis.diff.identity import pairs_in_turn
from protoloupe.analysis.models.network import Graph, Model, Weight, describe_type
from protoloupe.analysis.tensors.formats import format_of
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import printable

if TYPE_CHECKING:
    from protoloupe.analysis.tensors.tensor import Tensor
    from protoloupe.schema.format_file import TensorFormat


class WeightChange(NamedTuple):
    """What differs in two tensors' values, and the fields that need no comparing after that."""

    differences: tuple[Difference, ...] = ()
    covered: frozenset[str] = frozenset()


def weight_change(old: Node, new: Node) -> WeightChange:
    """Nothing where the fields tell it well: for the same type in the same field, or for another shape."""
    described = format_of(old)
    if not described or not format_of(new):
        return WeightChange()
    from protoloupe.analysis.diff.numbers import describe_value_change  # on first use: these load numpy
    from protoloupe.analysis.tensors.tensor import open_tensor

    ours, theirs = open_tensor(old), open_tensor(new)
    if not _are_comparable(ours, theirs) or not ours.store or not theirs.store:
        return WeightChange()
    is_outside, is_retyped = _is_outside(old) or _is_outside(new), ours.element.name != theirs.element.name
    is_same_field = not is_outside and ours.store.node.number == theirs.store.node.number
    if is_same_field and not (is_retyped and _differ_in_data(ours.store.node, theirs.store.node)):
        return WeightChange()
    note, mark = describe_value_change(ours, theirs), Mark.CHANGED
    if not note and is_outside and not is_retyped:
        note, mark = f"its data {theirs.note or 'is stored inline'}" if ours.note != theirs.note else "", Mark.ENCODING
    elif not note:
        note = "the same values" if is_retyped else f"the same values, now in {theirs.store.node.label}"
    found = Difference(mark, _side(ours), _side(theirs), note, is_summary=is_outside)
    return WeightChange((found,) if note else (), _covered_fields(described, is_retyped))


def _are_comparable(ours: Tensor, theirs: Tensor) -> bool:
    return not ours.problem and not theirs.problem and ours.shape == theirs.shape


def _covered_fields(described: TensorFormat, is_retyped: bool) -> frozenset[str]:
    """The fields of a tensor's message that a difference in its values speaks for."""
    paths = [*described.data, described.elsewhere, described.location]
    if is_retyped:
        paths += [described.type, described.name]
    return frozenset(str(FieldPath.parse(each).steps[0]) for each in paths if each)


def changes_in_data_files(old: Node, new: Node, models: tuple[Model, Model]) -> Iterator[Difference]:
    """Those of weights whose messages have the same bytes, so that the walk of the two trees passed them by."""
    ours, theirs = ([weight for graph in model.graphs for weight in _weights_in(graph)] for model in models)
    pairs = pairs_in_turn(*({at: each.name for at, each in enumerate(weights)} for weights in (ours, theirs)))
    for at, was in pairs.items():
        progress.report("Comparing", at, len(theirs))
        if _is_outside(after := paths.resolve(new, theirs[at].path)):
            before = paths.resolve(old, ours[was].path)
            if before.payload.equals(after.payload):
                found = weight_change(before, after).differences or _one_is_unreadable(before, after)
                yield from (each._replace(subject=printable(theirs[at].name)) for each in found)


def _weights_in(graph: Graph) -> list[Weight]:
    return list(dict.fromkeys([*graph.weights, *(weight for node in graph.nodes for weight in node.weights)]))


def _one_is_unreadable(old: Node, new: Node) -> tuple[Difference, ...]:
    from protoloupe.analysis.tensors.tensor import open_tensor

    problems = open_tensor(old).problem, open_tensor(new).problem
    if all(problems) or not any(problems):
        return ()
    note = f"in the {'old' if problems[0] else 'new'} model, {''.join(problems)}"
    return (Difference(Mark.CHANGED, Side(old.field_path), Side.of(new), note, is_summary=True),)


def _is_outside(tensor: Node) -> bool:
    described = format_of(tensor)
    signs = paths.expand(tensor, described.elsewhere) if described and described.elsewhere else ()
    return any(each.value if isinstance(each, ScalarNode) else each.is_present for each in signs)


def _differ_in_data(old: Node, new: Node) -> bool:
    return not (old.span and new.span and old.span.data.equals(new.span.data))


def _side(tensor: Tensor) -> Side:
    return Side(tensor.node.field_path, f"{describe_type(tensor.element.name, tensor.shape)} {tensor.name}".strip())
