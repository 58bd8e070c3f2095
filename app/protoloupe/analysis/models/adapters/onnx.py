"""ONNX: operator sets, calls of functions, sparse weights, and types that are no tensors."""

from protoloupe.analysis.models.network import Model, Weight
from protoloupe.analysis.models.reader import ModelReader, Typed
from protoloupe.analysis.models.views import MessageView


class OnnxReader(ModelReader):
    """The reader of ONNX models."""

    def facts(self) -> dict[str, str]:
        sets = self.root.messages("opset_import")
        opset = ", ".join(f"{each.text('domain') or 'ai.onnx'} {each.number('version')}" for each in sets)
        return {**super().facts(), "Opset": opset}

    def finish(self, model: Model) -> None:
        if unread := self.root.message(["training_info", "configuration"]):
            reason = f"{unread.path} may name this model's values in ways that an edit does not follow"
            self.refusals.update(dict.fromkeys(("rename", "outputs", "bypass", "prune"), reason))
        views = self.root.messages(self.format.functions)
        functions = {(view.text("domain"), each.name): each for view, each in zip(views, model.functions, strict=True)}
        for node in (node for graph in model.graphs for node in graph.nodes) if functions else ():
            if called := functions.get((node.domain, node.op)):
                node.calls.append(called)

    def type_of(self, declaration: MessageView) -> Typed:
        type_name, shape = super().type_of(declaration)
        if not type_name and (kind := declaration.message("type")) and not kind.message("tensor_type"):
            type_name = kind.word("value").removesuffix("_type") or None
        return type_name, shape

    def weight_of(self, tensor: MessageView, name: str) -> Weight:
        if values := tensor.message("values"):
            return Weight(name, tensor.path, self.type_name(values.number("data_type")), tuple(tensor.numbers("dims")))
        return super().weight_of(tensor, name)


reader_for = OnnxReader
