"""ONNX: inference keeps the declared types true, and an Identity can join two names."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from protoloupe.analysis.models import onnx_types
from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, TensorShape
from protoloupe.analysis.models.writers.writer import ModelWriter
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.tree.scalar_text import quoted


class OnnxWriter(ModelWriter):
    """The writer of ONNX models."""

    @contextmanager
    def changing(self, label: str, may_misfit: bool = False) -> Iterator[list[GraphValue]]:
        with onnx_types.keeping_types(self.editor, label, may_misfit) as changed:
            yield changed

    def leftovers_named(self, graph: Graph, name: str) -> Iterator[str]:
        annotations = (
            each for inner in graph.with_subgraphs() for each in self.view_of(inner.path).messages("value_info")
        )
        return (each.path for each in annotations if each.text("name") == name)

    def join_names(self, node: GraphNode, source: GraphValue, result: GraphValue) -> None:
        if node.op == "Identity" and not node.domain:
            raise EditError(f"{node.path} only passes a value on to the output {quoted(result.name)}, which needs it")
        fields = {"input": [source.name], "output": [result.name], "name": node.name or None}
        self.editor.set_message(node.path, json.dumps({**fields, "op_type": "Identity"}), "json")
        self.delete(path for value in node.outputs if value is not result for path in value.declarations)

    def set_shapes(self, shapes: Mapping[GraphValue, TensorShape]) -> None:
        editor = self.editor
        editor.run_together([each for item in shapes.items() for each in onnx_types.shape_commands(editor, *item)])

    def add_output(self, value: GraphValue) -> None:
        declaration = onnx_types.output_declaration(self.editor.snapshot, value)
        self.editor.set_payload(self.editor.add(f"{self.model.main.path}.output"), Rope(declaration))
