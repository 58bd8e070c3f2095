"""Diff: the differences between two documents, by the values that Google's runtime would read."""

from collections.abc import Iterator
from dataclasses import replace

from protoloupe.analysis.diff import comparison
from protoloupe.analysis.diff.apply import copy_across
from protoloupe.analysis.diff.differences import Difference, Mark, Side
from protoloupe.analysis.models.loading import may_be_model
from protoloupe.containers.protocols import TextNotation
from protoloupe.containers.registry import notation_of
from protoloupe.document.document import Document
from protoloupe.errors import SchemaError
from protoloupe.schema.fields import has_own_names
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node

__all__ = ["Difference", "Mark", "Side", "compare", "copy_across", "read_alike"]


def compare(old: Node, new: Node, groups: bool = True) -> Iterator[Difference]:
    """The differences of the two trees, then those in what their texts hold beyond the schema.

    With `groups`, many alike differences in a list of a model's parts are one.
    """
    if has_own_names(old.snapshot.decoding.message_type) or has_own_names(new.snapshot.decoding.message_type):
        old, new = _under_joint_type(old, new)
    if not old.parent and may_be_model(old.snapshot) and may_be_model(new.snapshot):
        from protoloupe.analysis.diff.models import compare_models  # on first use: other data needs none of it

        found = compare_models(old, new, groups)
    else:
        found = comparison.compare(old, new)
    differs = False
    for difference in found:
        differs |= difference.mark is not Mark.ENCODING
        yield difference
    if _is_whole_text(old) or _is_whole_text(new):
        from protoloupe.analysis.diff.unknown_names import compare_unknown_names  # on first use: it loads the readers

        yield from compare_unknown_names(old, new, by_position=not differs)


def read_alike(model: Document, other: Document) -> None:
    """Read the other document as the model's type; or the model as the other's, where only that one has a type."""
    if not model.message_type:
        model, other = other, model
    if model.message_type and model.message_type is not other.message_type:
        other.reread(replace(model.options, type_name=model.message_type.full_name, layers=other.options.layers))


def _under_joint_type(old: Node, new: Node) -> tuple[Node, Node]:
    """Each text with no schema numbers its names in its own way, so both are read again with the names of both."""
    from protoloupe.document.own_names import read_as
    from protoloupe.notation.names.own_type import joint_type

    ours, theirs = (each.snapshot.decoding.message_type for each in (old, new))
    notation, other = (notation_of(each.snapshot.stack.layers) for each in (old, new))
    if not (ours and theirs and has_own_names(ours) and has_own_names(theirs) and notation and notation == other):
        raise SchemaError("with no schema, text format is compared only with text format, and JSON with JSON")
    if ours is theirs:
        return old, new
    joint = joint_type(ours, theirs, notation)
    one, two = (paths.resolve(read_as(each.snapshot, joint).root, each.field_path) for each in (old, new))
    return one, two


def _is_whole_text(node: Node) -> bool:
    stack = node.snapshot.stack
    return not node.parent and (stack.text is not None or isinstance(stack.framing, TextNotation))
