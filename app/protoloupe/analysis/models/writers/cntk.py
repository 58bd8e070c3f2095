"""CNTK: weights come before data among a function's inputs, a block repeats its inputs, and the root is listed last."""

from __future__ import annotations

from protoloupe.analysis.models.network import GraphNode, GraphValue, Origin, Port
from protoloupe.analysis.models.writers.writer import ModelWriter, other_mentions
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import quoted


class CntkWriter(ModelWriter):
    """The writer of CNTK models."""

    keeps_output_names = False

    def passed_input(self, node: GraphNode) -> Port | None:
        return next((port for port in node.inputs if not port.value.weight), None)

    def require_fit(self, port: Port, value: GraphValue) -> None:
        if not (node := port.node):
            return
        if node.inner_result and not port.echoes:
            raise EditError(f"the functions inside {node.path} read {quoted(port.value.name)} themselves")
        if not _is_on_level(value, node.block) or (node.block and port.value.weight):
            raise EditError(f"a block's inputs are fixed, so {node.path} cannot read {quoted(value.name)} there")

    def prepare_bypass(self, node: GraphNode, source: GraphValue) -> None:
        """A model and a block name their last function, which must also be the last in the list."""
        if node.block and any(not port.value.producer and port.value is not source for port in node.inputs):
            raise EditError(f"{node.path} reads some of its block's inputs, which are fixed: bypass the whole block")
        if roots := [each for value in node.outputs for each in other_mentions(value)]:
            rest = [each for each in node.graph.nodes if each.block is node.block and each is not node]
            if not rest or source.producer is not rest[-1]:
                raise EditError(f"{node.path} is the last function, and the one before it does not make its input")
            self.write_stem(roots, source.stem)


def _is_on_level(value: GraphValue, block: GraphNode | None) -> bool:
    """Whether a value belongs to the inside of that block, or with none, to the model itself."""
    if value.producer:
        return value.producer.block is block
    if block or value.origin is Origin.PLACEHOLDER:
        return any(node.block is block for node in value.consumers)
    return True
