"""What is wrong with a model as a network: dangling and duplicate names, and weights that do not fit their shapes."""

from collections.abc import Iterator
from typing import Final

from protoloupe import progress
from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import Model, Origin, Weight
from protoloupe.editing.strict_check import Mismatch
from protoloupe.errors import LimitError
from protoloupe.tree import paths, routes
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import quoted
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire.faults import Problem

_USUAL_WIDTHS: Final = {"float32": 4, "float16": 2, "bfloat16": 2, "int64": 8, "int32": 4, "int8": 1, "uint8": 1}


def find_model_problems(snapshot: Snapshot) -> Iterator[Problem]:
    """None for a damaged model, where a definition may only be unreadable."""
    try:
        model = find_model(snapshot)
    except LimitError as error:
        yield Problem(f"the model was not checked: {error}", is_damage=False)
        return
    if not model or model.is_damaged:
        return
    for value in (value for graph in model.graphs for value in graph.values if value.origin is Origin.NOWHERE):
        yield Mismatch(f"nothing defines {quoted(value.name)}", None, value.path)
    for name, path, first_path in model.duplicates:
        yield Mismatch(f"{quoted(name)} is defined already, by {first_path}", None, path)
    for path in _doubtful_weights(model):
        progress.report("Checking weights")
        if misfit := _data_mismatch(paths.resolve(snapshot.root, path)):
            yield Mismatch(misfit, None, path)


def _doubtful_weights(model: Model) -> list[str]:
    """The paths of all but those whose bytes plainly fit, which are most, and much quicker to tell."""
    weights = [weight for graph in model.graphs for weight in graph.weights]
    weights += (weight for graph in model.graphs for node in graph.nodes for weight in node.weights)
    return list(dict.fromkeys(weight.path for weight in weights if not _plainly_fits(weight)))


def _plainly_fits(weight: Weight) -> bool:
    return 0 < weight.byte_count == weight.size * _USUAL_WIDTHS.get(weight.type or "", 0)


def _data_mismatch(weight: Node) -> str:
    """Why a weight's data is not what it declares. Data that we cannot read, as of strings, is no fault of the file."""
    from protoloupe.analysis.tensors import formats  # numpy is imported only for a weight in doubt
    from protoloupe.analysis.tensors.elements import ELEMENT_TYPES
    from protoloupe.analysis.tensors.tensor import open_tensor

    described = formats.format_of(weight)
    if not described or any(routes.is_set(weight, route) for route in described.unreadable):
        return ""
    if routes.is_set(weight, described.elsewhere) and not (
        described.offset and weight.snapshot.decoding.data_files.home
    ):
        return ""
    code = next(map(str, routes.values(weight, described.type)), None)
    return open_tensor(weight).problem if code is None or described.types.get(code) in ELEMENT_TYPES else ""
