"""The links of a model's names: from a use to what makes the value, and from there to what reads it."""

from __future__ import annotations

from collections.abc import Iterator

from protoloupe import progress
from protoloupe.analysis.links.link import Link, Relation
from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import GraphNode, GraphValue, Origin, describe_type
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable


def targets(name: Node) -> Iterator[Link]:
    """A use leads back, a definition leads on, and any other mention leads both ways."""
    model = find_model(name.snapshot)
    if not model or not (value := model.value_named_at(name.path)):
        return
    is_use = any(port.path == name.path for port in value.uses)
    if is_use or not _lies_in(name, value.path):
        yield _source(value, name.snapshot.root)
    if not is_use:
        yield from _readers(value, name.snapshot.root)


def uses(node: Node) -> Iterator[Link]:
    """What reads the value that a row names, or the values of the node or the weight that it lies in."""
    if model := find_model(node.snapshot):
        part = model.value_named_at(node.path) or model.part_at(node)
        values = part.outputs if isinstance(part, GraphNode) else [part] if isinstance(part, GraphValue) else []
        for value in values:
            yield from _readers(value, node.snapshot.root)


def _lies_in(node: Node | None, path: str) -> bool:
    while node and node.path != path:
        node = node.parent
    return node is not None


def _source(value: GraphValue, root: Node) -> Link:
    if value.origin is Origin.NOWHERE:
        return Link(Relation.PRODUCER, None, "nothing makes this value")
    if value.producer:
        return _to_node(value.producer, Relation.PRODUCER, root)
    target, typed = paths.resolve(root, value.path), value.weight or value
    relation = {Origin.WEIGHT: Relation.WEIGHT, Origin.INPUT: Relation.INPUT}.get(value.origin, Relation.TARGET)
    title = " ".join(filter(None, (describe_type(typed.type, typed.shape), value.title)))
    return Link(relation, target, printable(title or value.name))


def _readers(value: GraphValue, root: Node) -> Iterator[Link]:
    for node in value.consumers:
        progress.report("Looking up")
        yield _to_node(node, Relation.CONSUMER, root)
    for port in value.uses:
        if not port.node and (path := port.declaration or port.path):
            title = describe_type(value.type, value.shape) or value.name
            yield Link(Relation.OUTPUT, paths.resolve(root, path), printable(title))


def _to_node(node: GraphNode, relation: Relation, root: Node) -> Link:
    return Link(relation, paths.resolve(root, node.path), printable(f"{node.op} {node.title or node.name}".strip()))
