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
        """A network's is an array of doubles with no shape, which every version takes for any layer's result."""
        if not value.producer:
            raise EditError(f"{quoted(value.name)} is an input, and in Core ML only a layer makes an output")
        array: dict[str, object] = {"dataType": "DOUBLE"}
        if self.view_of("").message("mlProgram") and (
            block := self.editor.node(value.producer.path).containing_message
        ):
            word = next((word for word, name in self.format.types.items() if name == value.type), None)
            if not word:
                raise EditError(f"{quoted(value.name)} is no array of numbers of a type that an output may have")
            sizes = value.shape or ()
            array = {"dataType": word, "shape": sizes if None not in sizes else ()}
            self.append(f"{block.path}.outputs", value.name)
        feature = {"name": value.name, "type": {"multiArrayType": array}}
        self.editor.set_message(self.editor.add("description.output"), json.dumps(feature), "json")

    def remove_outputs(self, ports: Sequence[Port]) -> None:
        root, name = self.view_of(""), ports[0].value.name
        if name in (root.text(f"description.predicted{kind}Name") for kind in ("Feature", "Probabilities")):
            raise EditError(f"{quoted(name)} is what the model predicts, which must be an output")
        features = (each.path for each in root.messages("description.output") if each.text("name") == name)
        self.delete([*(port.declaration for port in ports), *features])
