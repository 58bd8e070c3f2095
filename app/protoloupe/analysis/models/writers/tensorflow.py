"""TensorFlow: control edges, signatures, and the shapes that nodes remember, which an import holds them to."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Final

from protoloupe.analysis.models.network import GraphNode, GraphValue, Port, TensorShape, downstream
from protoloupe.analysis.models.views import MessageView
from protoloupe.analysis.models.writers.writer import ModelWriter
from protoloupe.editing.commands import SetMessage
from protoloupe.errors import EditError
from protoloupe.tree.field_path import Key
from protoloupe.tree.scalar_text import quoted

_CONTROL: Final = "^"
_REMEMBERED: Final = 'attr["_output_shapes"].list.shape'
_USUAL_SIGNATURE: Final = "serving_default"


class TensorFlowWriter(ModelWriter):
    """The writer of a GraphDef, a MetaGraphDef, or a SavedModel's first meta graph."""

    keeps_output_names = False
    has_symbols = True

    def new_stem(self, value: GraphValue, name: str) -> str:
        """A result's number may be typed too, but only its node has a name."""
        return super().new_stem(value, name.removesuffix(value.name.removeprefix(value.stem) or ":0"))

    def spelling(self, port: Port, value: GraphValue) -> str:
        if port.is_control:
            return _CONTROL + value.stem
        return _tensor_name(value) if port.declaration else value.name

    def require_fit(self, port: Port, value: GraphValue) -> None:
        old = port.value
        if value.only_orders and not port.is_control:
            raise EditError(f"{quoted(value.name)} only names a node, and gives no tensor")
        if old.type and value.type and old.type != value.type and not port.is_control:
            raise EditError(f"{quoted(value.name)} is {value.type}, and {port.path} takes {old.type}")

    def point(self, ports: Sequence[Port], value: GraphValue) -> None:
        """Unless the shape is known to stay, those that follow are forgotten."""
        super().point(ports, value)
        misfits = [port for port in ports if not port.is_control and port.value.shape != value.shape]
        after = downstream(each for port in misfits if port.node for each in port.node.outputs)
        ends = [self.view_of(port.declaration) for port in misfits if port.declaration]
        self._forget([*self._stated_shapes(after), *(shape for end in ends for shape in end.messages("tensor_shape"))])

    def prepare_bypass(self, node: GraphNode, source: GraphValue) -> None:
        """What had to run before the node must run before its consumers."""
        super().prepare_bypass(node, source)
        earlier = [port.value.stem for port in node.inputs if port.is_control]
        for consumer in dict.fromkeys(each for value in node.outputs for each in value.consumers):
            known = {port.value.stem for port in consumer.inputs if port.is_control}
            for stem in (each for each in earlier if each not in known):
                self.append(f"{consumer.path}.input", _CONTROL + stem)

    def set_shapes(self, shapes: Mapping[GraphValue, TensorShape]) -> None:
        """TensorFlow's inference is not at hand, so a size that may follow from a changed one becomes unknown."""
        changed = [(value.shape, new) for value, new in shapes.items() if value.shape is not None]
        lost = {size for old, new in changed for size, now in zip(old, new, strict=False) if size != now}
        following = self._stated_shapes(downstream(shapes) - set(shapes))
        if any(len(old) != len(new) for old, new in changed):
            self._forget(following)
        else:
            self.write(
                {size.path: "-1" for each in following for size in each.leaves("dim.size") if size.value in lost}
            )
        super().set_shapes(shapes)

    def write_shape(self, holder: str, old: TensorShape | None, shape: TensorShape) -> None:
        sizes = [{"size": self.size_text(size), "name": size if isinstance(size, str) else None} for size in shape]
        self.editor.add(holder)
        self.editor.set_message(holder, json.dumps({"dim": sizes}), "json")

    def add_output(self, value: GraphValue) -> None:
        """To the signature that is served, under the name of the value."""
        if not (code := self.type_code(value)) or value.only_orders:
            raise EditError(f"a signature must state the type of {quoted(value.name)}, which its node does not tell")
        path = f"{self._signature().path}.outputs{Key.of(value.name)}"
        if self.editor.node(path, creating=True).is_present:
            raise EditError(f"the name {quoted(value.name)} is taken, by {path}")
        self.editor.add(path)
        self.editor.set_message(path, json.dumps({"name": _tensor_name(value), "dtype": code}), "json")
        if value.shape is None:
            self.editor.set(f"{path}.tensor_shape.unknown_rank", "true")
        else:
            self.write_shape(f"{path}.tensor_shape", None, value.shape)

    def _signature(self) -> MessageView:
        root = self.view_of("")
        signatures = list((root.message("meta_graphs[0]") or root).messages("signature_def"))
        public = [each for each in signatures if not each.key.startswith("__")]
        served = [each for each in public if each.key == _USUAL_SIGNATURE] or public
        if len(served) != 1:
            raise EditError(f"the model has no signature named {_USUAL_SIGNATURE}, so it is unclear which to add to")
        return served[0]

    def _stated_shapes(self, values: Collection[GraphValue]) -> list[MessageView]:
        """Of all the results of their nodes, and in signatures. A placeholder's shape follows from no other."""
        made = [each for each in values if each.producer and each.producer.op not in self.format.input_operators]
        nodes = {each.producer.path for each in made if each.producer}
        shapes = [shape for path in nodes for shape in self.view_of(path).messages(_REMEMBERED)]
        shapes += (self.view_of(path) for each in made for path in each.shape_paths)
        return [shape for _, shape in sorted({shape.path: shape for shape in shapes}.items())]

    def _forget(self, shapes: Iterable[MessageView]) -> None:
        unknown = SetMessage('{"unknown_rank": true}', "json")
        self.editor.run_together((path, unknown) for path in dict.fromkeys(shape.path for shape in shapes))


def _tensor_name(value: GraphValue) -> str:
    """Outside the graph, a first result too has its number."""
    return f"{value.name}:0" if value.name == value.stem else value.name
