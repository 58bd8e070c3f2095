"""`model`: a model's inputs, outputs, operators and parameters; its main graph as JSON or a drawing; or edits."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import Graph, GraphValue, Model, Weight, describe_type
from protoloupe.cli import inputs, outputs, terminal
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import printable, quoted


class _EditOption(NamedTuple):
    """An option that makes an edit, of a kind as `edits.why_not` knows it."""

    kind: str
    words: tuple[str, ...]
    help: str


_EDITS: Final = {
    "--rename": _EditOption("rename", ("OLD", "NEW"), "rename a value, everywhere that it is named"),
    "--dim": _EditOption(
        "shape", ("NAME", "AXIS", "SIZE"), "set a size of an input or output to a number or a symbol; NAME may be *"
    ),
    "--add-output": _EditOption("outputs", ("NAME",), "make a value an output"),
    "--remove-output": _EditOption("outputs", ("NAME",), "make a value no longer an output"),
    "--bypass": _EditOption(
        "bypass", ("NODE",), "remove the node of that name or path, and feed its consumers its first input"
    ),
    "--prune": _EditOption("prune", (), "remove the nodes and weights that no output needs"),
}


class _ListEdit(argparse.Action):
    """Keeps edits of every kind in one flat list, in the order given: each option, and then its words."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: object, option: str | None = None
    ) -> None:
        namespace.edits = [*namespace.edits, self.option_strings[0], *(values if isinstance(values, list) else ())]


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the main graph: values, weights, nodes and edges")
    form.add_argument("--draw", metavar="OUT.svg", help="draw the main graph here, or - for standard output")
    group = parser.add_argument_group("edits, made in the order given")
    for option, (_, words, help) in _EDITS.items():
        group.add_argument(
            option, action=_ListEdit, nargs=len(words), metavar=words or None, dest="edits", default=[], help=help
        )
    outputs.add_target(parser, required=False)


def run(arguments: argparse.Namespace) -> int:
    if arguments.edits or outputs.has_target(arguments):
        return _run_edits(arguments)
    outputs.refuse_input_as_output(arguments.file, arguments.draw)
    document = inputs.open_document(arguments)
    model = read_model(document.snapshot)
    if arguments.draw is not None:
        outputs.write_chunks(arguments.draw, [_drawing(document, model).encode()])
    elif arguments.json:
        terminal.write_lines([json.dumps(_as_json(model.main))])
    else:
        terminal.write_lines(map(printable, _overview(model)))
    if model.is_damaged:
        terminal.complain("the model is damaged, so parts may be missing: `check` lists the problems")
    return int(model.is_damaged)


def _run_edits(arguments: argparse.Namespace) -> int:
    if arguments.json or arguments.draw is not None:
        raise EditError("--json and --draw only read a model, so they go with no edit, -o or --in-place")
    if not arguments.edits:
        raise EditError(f"give an edit to make: {', '.join(_EDITS)}")
    if not outputs.has_target(arguments):
        raise EditError("an edit needs -o OUT or --in-place")
    document = inputs.open_for_editing(arguments)
    words = iter(arguments.edits)
    for option in words:
        make_edit(document, option, [next(words) for _ in _EDITS[option].words])
    outputs.save(document, arguments)
    return 0


def make_edit(document: Document, option: str, words: Sequence[str]) -> None:
    from protoloupe.analysis.models import edits

    model = read_model(document.snapshot)
    if reason := edits.why_not(model, _EDITS[option].kind):
        raise EditError(reason)
    match option, words:
        case "--rename", [old, new]:
            value = edits.value_named(model, old)
            is_title = value.title_path and old != value.name
            (edits.retitle if is_title else edits.rename)(document, value, new)
        case "--dim", [name, axis, size]:
            if not axis.strip().removeprefix("-").isdecimal():
                raise EditError(f"{quoted(axis)} is not an axis: give a whole number, counting from 0")
            edits.set_dimension(document, name, int(axis), size)
        case "--add-output", [name]:
            edits.add_output(document, edits.value_named(model, name))
        case "--remove-output", [name]:
            edits.remove_output(document, edits.value_named(model, name))
        case "--bypass", [name]:
            edits.bypass(document, edits.node_named(model, name))
        case "--prune", []:
            edits.prune(document)


def _drawing(document: Document, model: Model) -> str:
    from protoloupe.analysis.drawing.diagram import Diagram  # only a drawing needs these
    from protoloupe.analysis.drawing.scenes import Level, Scene
    from protoloupe.analysis.drawing.svg import to_svg
    from protoloupe.analysis.models.onnx_shapes import inferred_shapes

    scene = Scene(Level(model.main), shapes=inferred_shapes(document.snapshot))
    return to_svg(Diagram(scene.cards, scene.wires), document.name)


def _as_json(graph: Graph) -> dict[str, object]:
    return {
        "inputs": [_typed(value) for value in graph.inputs],
        "outputs": [_typed(value) for value in _outputs_of(graph)],
        "weights": [_typed(weight) | {"path": weight.path} for weight in graph.weights],
        "nodes": [{"name": node.name, "op": node.op, "path": node.element_path or node.path} for node in graph.nodes],
        "edges": graph.edges,
    }


def _outputs_of(graph: Graph) -> list[GraphValue]:
    return list(dict.fromkeys(port.value for port in graph.outputs))  # several signatures may name one


def _typed(part: GraphValue | Weight) -> dict[str, object]:
    name = part.title if isinstance(part, GraphValue) and part.title_path and part.title else part.name
    return {"name": name, "type": part.type, "shape": part.shape}


def _overview(model: Model) -> Iterator[str]:
    main, weights = model.main, sum(len(graph.weights) for graph in model.graphs)
    facts = {"Format": model.title, **model.facts, "Nodes": f"{len(main.nodes):,}"}
    facts["Parameters"] = f"{model.parameter_count:,} in {counted(weights, 'weight')}"
    if model.constant_count:
        facts["In constants"] = f"{model.constant_count:,} more"
    if model.functions:
        facts["Functions"] = f"{len(model.functions):,}"
    yield from _columns(list(facts.items()))
    operators = Counter(node.op for node in main.nodes).most_common()
    sections = {
        "Inputs": [_value_row(value) for value in main.inputs],
        "Outputs": [_value_row(value) for value in _outputs_of(main)],
        "Operators": [(op, f"{count:,}") for op, count in operators],
    }
    for title, rows in sections.items():
        if rows:
            yield from ("", title, *(f"  {line}" for line in _columns(rows)))


def _value_row(value: GraphValue) -> tuple[str, str]:
    return value.title or value.name, describe_type(value.type, value.shape)


def _columns(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    width = max(len(label) for label, _ in rows)
    return (f"{label:{width}}  {text}".rstrip() for label, text in rows)
