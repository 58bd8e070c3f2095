"""Core ML: outputs are features of the model's description, and a classifier names the value that has its scores."""

from __future__ import annotations

import json
from collections.abc import Sequence

from protoloupe.analysis.models.network import GraphNode, GraphValue, Port
from protoloupe.analysis.models.writers.writer import ModelWriter, other_mentions
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import quoted


class CoreMlWriter(ModelWriter):
    """The writer of neural networks and ML programs."""

    def prepare_bypass(self, node: GraphNode, source: GraphValue) -> None:
        """The scores, a loss or a loop's condition come from the value before, like any input."""
        if not any(not port.node for value in node.outputs for port in value.uses):
            self.write({each.path: source.name for value in node.outputs[:1] for each in other_mentions(value)})

    def add_output(self, value: GraphValue) -> None:
        """An array of doubles with no shape, which every version of Core ML takes for any layer's result."""
        if not value.producer:
            raise EditError(f"{quoted(value.name)} is an input, and in Core ML only a layer makes an output")
        feature = {"name": value.name, "type": {"multiArrayType": {"dataType": "DOUBLE"}}}
        self.editor.set_message(self.editor.add("description.output"), json.dumps(feature), "json")

    def remove_outputs(self, ports: Sequence[Port]) -> None:
        value = ports[0].value
        if value.producer and value not in value.producer.outputs:
            raise EditError(f"{quoted(value.name)} is what the classifier predicts, which must be an output")
        super().remove_outputs(ports)
