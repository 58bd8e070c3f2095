"""What a source knows of its records beyond their bytes, for any view that shows them."""

from collections.abc import Mapping

from protoloupe.containers.facts import FactColumn, HasFacts, RenumberedColumn
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.nodes import Node


def facts_of(record: Node) -> dict[str, str]:
    """By the names of their columns. Empty for any node but a source's record."""
    found = _framing_and_head(record)
    return found[0].facts_of(found[1]) if found else {}


def label_of(record: Node) -> str:
    """A few words that say where a source's record came from."""
    found = _framing_and_head(record)
    return found[0].label_of(found[1]) if found else ""


def failure_of(record: Node) -> str:
    """What went wrong with the recorded call that a record is part of."""
    found = _framing_and_head(record)
    return found[0].failure_of(found[1]) if found else ""


def address_of(record: Node) -> str:
    """What names a record's place in a database or a folder, whatever else comes and goes there."""
    found = _framing_and_head(record)
    return found[0].address_of(found[1]) if found else ""


def fact_columns(items: Node) -> Mapping[str, FactColumn]:
    """Those of all the records of a stream."""
    if isinstance(items, StreamNode) and isinstance(items.framing, HasFacts):
        columns, positions = items.framing.facts(items.payload, len(items.items)), items.counted
        if positions == range(len(items.items)):
            return columns
        return {name: RenumberedColumn(column, positions) for name, column in columns.items()}
    return {}


def _framing_and_head(record: Node) -> tuple[HasFacts, bytes] | None:
    frame = record.occurrence if isinstance(record.parent, StreamNode) else None
    return (frame.framing, frame.head) if frame and isinstance(frame.framing, HasFacts) else None
