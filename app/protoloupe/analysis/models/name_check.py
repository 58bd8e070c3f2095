"""The names of a model that nothing defines, or that are defined twice."""

from collections.abc import Iterator

from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import Origin
from protoloupe.editing.strict_check import Mismatch
from protoloupe.errors import LimitError
from protoloupe.tree.scalar_text import quoted
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire.faults import Problem


def find_broken_names(snapshot: Snapshot) -> Iterator[Problem]:
    """None for a damaged model, where a definition may only be unreadable."""
    try:
        model = find_model(snapshot)
    except LimitError as error:
        yield Problem(f"names were not checked: {error}", is_damage=False)
        return
    if not model or model.is_damaged:
        return
    for value in (value for graph in model.graphs for value in graph.values if value.origin is Origin.NOWHERE):
        yield Mismatch(f"nothing defines {quoted(value.name)}", None, value.path)
    for name, path, first_path in model.duplicates:
        yield Mismatch(f"{quoted(name)} is defined already, by {first_path}", None, path)
