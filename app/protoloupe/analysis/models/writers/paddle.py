"""PaddlePaddle: a weight's name places it in the file of parameters, and a variable may be declared and never used."""

from __future__ import annotations

from protoloupe.analysis.models.network import GraphValue
from protoloupe.analysis.models.writers.writer import ModelWriter
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import quoted


class PaddleWriter(ModelWriter):
    """The writer of a ProgramDesc."""

    def new_stem(self, value: GraphValue, name: str) -> str:
        for variable in self.view_of("").messages("blocks.vars") if name != value.name else ():
            if variable.text("name") == name:
                raise EditError(f"the name {quoted(name)} is taken, by {variable.path}")
            if variable.text("name") == value.name and variable.number("persistable"):
                raise EditError(
                    f"the file of parameters is read by the names of weights, so {quoted(value.name)} must stay"
                )
        return super().new_stem(value, name)
