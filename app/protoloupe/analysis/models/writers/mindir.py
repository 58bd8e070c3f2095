"""MindIR: callers take the outputs by position, and each output may state a tensor."""

from __future__ import annotations

import json
from collections.abc import Sequence

from protoloupe.analysis.models.network import GraphValue, Port
from protoloupe.analysis.models.writers.writer import ModelWriter


class MindIrWriter(ModelWriter):
    """The writer of MindIR models."""

    keeps_output_names = False

    def point(self, ports: Sequence[Port], value: GraphValue) -> None:
        super().point(ports, value)
        for end in (port for port in ports if port.declaration and value.shape is not None):
            if stated := self.view_of(end.declaration).message("tensor"):
                self.write_shape(stated.path, tuple(stated.numbers("dims")), value.shape or ())

    def add_output(self, value: GraphValue) -> None:
        """MindSpore takes an output's type from its node, so the declaration may lack one."""
        declaration: dict[str, object] = {"name": value.name}
        if (code := self.type_code(value)) and value.shape is not None:
            declaration["tensor"] = [{"data_type": code, "dims": list(map(self.size_text, value.shape))}]
        self.editor.set_message(self.editor.add(f"{self.model.main.path}.output"), json.dumps(declaration), "json")
