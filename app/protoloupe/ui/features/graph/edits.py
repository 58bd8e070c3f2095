"""The window's side of the edits that know the graph: what each acts on, and what it asks first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final

from protoloupe.analysis.models import edits
from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import GraphNode, GraphValue, Model, Port, describe_type
from protoloupe.display import counted
from protoloupe.errors import EditError
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.quick_pick import Choice, Chooser


class GraphEdit:
    """One edit under way, from the selection to the question and on to the document."""

    def __init__(self, workspace: Workspace, session: Session, model: Model) -> None:
        self._workspace, self._session, self._model = workspace, session, model
        self._part = model.part_at(session.selection)
        self._named = model.value_named_at(session.selection.path)

    def rename(self) -> None:
        def ask(value: GraphValue) -> None:
            old = value.title if is_titled(value) else value.stem
            self._ask(f"Rename {old} everywhere", old, partial(offer, value))

        def offer(value: GraphValue, name: str) -> list[Choice]:
            return [Choice(f"Rename to {name}", "", partial(apply, value, name))]

        def is_titled(value: GraphValue) -> bool:
            """The picture shows the title, so that is what changes unless an id itself is selected."""
            return bool(value.title and value.title_path) and not self._named

        def apply(value: GraphValue, name: str) -> None:
            edit = edits.retitle if is_titled(value) else edits.rename
            self._session.edit("Renaming", lambda document: edit(document, value, name))

        self._with_one("Rename which value?", self._values(), ask)

    def set_shape(self) -> None:
        def ask(value: GraphValue) -> None:
            prompt = f"The shape of {value.name}, as in [batch,3,224,224]"
            self._ask(prompt, describe_type(None, value.shape), partial(offer, value))

        def offer(value: GraphValue, shape: str) -> list[Choice]:
            choices = [Choice(f"Set to {shape}", "", partial(apply, value, shape, False))]
            with suppress(EditError):  # half typed
                if others := edits.shapes_sharing_symbols(self._model, value, shape):
                    names = ", ".join(each.name for each in others)
                    choices.append(Choice("Also where the symbol is shared", names, partial(apply, value, shape, True)))
            return choices

        def apply(value: GraphValue, shape: str, binds: bool) -> None:
            self._session.edit("Setting the shape", lambda document: edits.set_shape(document, value, shape, binds))

        main = self._model.main
        ends = [*main.inputs, *(port.value for port in main.outputs)]
        self._with_one("The shape of which value?", self._values() or ends, ask)

    def add_output(self) -> None:
        def apply(value: GraphValue) -> None:
            self._session.edit("Adding the output", lambda document: edits.add_output(document, value))

        self._with_one("Which value becomes an output?", self._values() or self._model.main.values, apply)

    def remove_output(self) -> None:
        def apply(value: GraphValue) -> None:
            self._session.edit("Removing the output", lambda document: edits.remove_output(document, value))

        outputs = [port.value for port in self._model.main.outputs]
        selected = [value for value in self._values() if value in outputs]
        self._with_one("Remove which output?", selected or outputs, apply, always_asks=not selected)

    def bypass(self) -> None:
        node = self._node()
        self._session.edit("Bypassing the node", lambda document: edits.bypass(document, node))

    def connect(self) -> None:
        node = self._node()

        def ask(port: Port) -> None:
            values = [value for graph in node.graph.outwards() for value in graph.values if _may_feed(value, node)]
            self._with_one(f"Read what in place of {port.value.name}?", values, partial(apply, port), always_asks=True)

        def apply(port: Port, value: GraphValue) -> None:
            self._session.edit("Connecting", lambda document: edits.connect(document, node, port.position, value))

        ports = [port for port in node.inputs if port.path == self._session.selection.path] or node.inputs
        if not ports:
            raise EditError("this node has no input")
        if len(ports) == 1:
            ask(ports[0])
        else:
            choices = [
                Choice(port.value.name, port.label or f"input {port.position}", partial(ask, port)) for port in ports
            ]
            Chooser(self._workspace.window, "Connect which input?", choices)

    def prune(self) -> None:
        def tell(counts: tuple[int, int]) -> None:
            removed = f"Removed {counted(counts[0], 'node')} and {counted(counts[1], 'weight')}"
            self._workspace.tell(removed if any(counts) else "Nothing to prune: the outputs need all of the model")

        self._session.edit("Pruning", edits.prune, tell)

    def _node(self) -> GraphNode:
        if not isinstance(self._part, GraphNode):
            raise EditError("no node is selected: select one in the graph or in the tree")
        return self._part

    def _values(self) -> list[GraphValue]:
        """Those that the selection stands for."""
        if value := self._named or (self._part if isinstance(self._part, GraphValue) else None):
            return [value]
        return self._part.outputs if isinstance(self._part, GraphNode) else []

    def _with_one(
        self, prompt: str, values: Sequence[GraphValue], then: Callable[[GraphValue], object], always_asks: bool = False
    ) -> None:
        if not values:
            raise EditError("no value is selected: select a node, an input, an output or a weight")
        if len(values) == 1 and not always_asks:
            then(values[0])
            return
        choices = [Choice(each.title or each.name, _detail(each), partial(then, each)) for each in values]
        Chooser(self._workspace.window, prompt, choices)

    def _ask(self, prompt: str, text: str, offer: Callable[[str], list[Choice]]) -> None:
        query = Chooser(self._workspace.window, prompt, [], lambda typed: offer(typed) if typed else []).query
        query.setPlaceholderText("")
        query.setText(text)
        query.selectAll()


# Each edit, with its kind as `edits.why_not` knows it.
_EDITS: Final[dict[str, tuple[str, Callable[[GraphEdit], None]]]] = {
    "rename": ("rename", GraphEdit.rename),
    "shape": ("shape", GraphEdit.set_shape),
    "add_output": ("outputs", GraphEdit.add_output),
    "remove_output": ("outputs", GraphEdit.remove_output),
    "bypass": ("bypass", GraphEdit.bypass),
    "connect": ("connect", GraphEdit.connect),
    "prune": ("prune", GraphEdit.prune),
}


def begin(workspace: Workspace, session: Session, name: str) -> None:
    """Read the model, in a job where that is slow, and then start an edit or say why not."""
    (kind, run), snapshot = _EDITS[name], session.snapshot

    def start(model: Model) -> None:
        try:
            if reason := edits.why_not(model, kind):
                raise EditError(reason)
            run(GraphEdit(workspace, session, model))
        except EditError as error:
            workspace.show_error(error, session)

    session.jobs.hold_input_for(session.read("graph edit", "Reading the graph", lambda: read_model(snapshot), start))


def _may_feed(value: GraphValue, node: GraphNode) -> bool:
    return value.producer is not node and not value.only_orders


def _detail(value: GraphValue) -> str:
    """With its producer, which tells apart the values of a name that is written again."""
    maker = f"from {value.producer.op} {value.producer.title or value.producer.name}" if value.producer else ""
    return f"{describe_type(value.type, value.shape)} {maker}".strip()
