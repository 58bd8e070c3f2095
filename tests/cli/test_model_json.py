"""`model --json` against a reading of the same file with Google's runtime, which shares no code with ours."""

import json
import re
import zipfile

import pytest
from google.protobuf import json_format, text_format

from tests.analysis.models.nets import MINDIR, NETS, runtime_class
from tests.support import SHARED, corpus, needs_shared


def named_edges(nodes, in_place=False):
    """For nodes as pairs of the names that they read and write."""
    makers = {} if in_place else {name: at for at, (_, written) in enumerate(nodes) for name in written}
    edges = set()
    for at, (read, written) in enumerate(nodes):
        edges |= {(makers[name], at) for name in read if name and name in makers}
        makers |= dict.fromkeys(written, at)
    return edges


def plain(nodes, operator, inputs="input", outputs="output", in_place=False):
    wiring = [(getattr(node, inputs), getattr(node, outputs)) for node in nodes]
    return {"nodes": [(node.name, operator(node)) for node in nodes], "edges": named_edges(wiring, in_place)}


def onnx(model):
    graph, stored = model.graph, [each.name for each in model.graph.initializer]
    return plain(graph.node, lambda node: node.op_type) | {
        "inputs": [each.name for each in graph.input if each.name not in stored],
        "outputs": [each.name for each in graph.output],
        "weights": [list(each.dims) for each in graph.initializer],
    }


def mindir(model):
    graph, primitives = model.graph, {f"REF::{each.name}": each.op_type for each in model.primitives}
    return plain(graph.node, lambda node: primitives.get(node.op_type, node.op_type.removeprefix("REF::"))) | {
        "inputs": [each.name for each in graph.input],
        "outputs": [each.name for each in graph.output],
        "weights": [list(each.dims) for each in graph.parameter],
    }


def caffe(net):
    weights = [list(blob.shape.dim) for layer in net.layer for blob in layer.blobs]
    return plain(net.layer, lambda layer: layer.type, "bottom", "top", in_place=True) | {"weights": weights}


def caffe2(net):
    ends = {"inputs": list(dict.fromkeys(net.external_input)), "outputs": list(dict.fromkeys(net.external_output))}
    return plain(net.op, lambda op: op.type, in_place=True) | {side: names for side, names in ends.items() if names}


def tensorflow(graph):
    wiring = [([re.sub(r"^\^|:\d+$", "", name) for name in node.input], [node.name]) for node in graph.node]
    shapes = (
        node.attr["value"].tensor.tensor_shape if node.op == "Const" else node.attr["shape"].shape
        for node in graph.node
        if node.op in ("Const", "VariableV2", "VarHandleOp")
    )
    return {
        "nodes": [(node.name, node.op) for node in graph.node],
        "edges": named_edges(wiring),
        "inputs": [node.name for node in graph.node if node.op == "Placeholder"],
        "weights": [[each.size for each in shape.dim] for shape in shapes],
    }


def coreml(model):
    ends = {f"{side}s": [each.name for each in getattr(model.description, side)] for side in ("input", "output")}
    body = getattr(model, model.WhichOneof("Type"))
    if hasattr(body, "layers"):
        return ends | plain(body.layers, lambda layer: layer.WhichOneof("layer"), in_place=True)
    if hasattr(body, "functions"):
        steps = body.functions["main"].block_specializations["CoreML5"].operations
        wiring = [([each.arguments[0].name for each in op.inputs.values()], [op.outputs[0].name]) for op in steps]
        return ends | {"nodes": [(op.outputs[0].name, op.type) for op in steps], "edges": named_edges(wiring)}
    described = [each.description for each in body.models]
    wiring = [([each.name for each in one.input], [each.name for each in one.output]) for one in described]
    return ends | {"operators": [each.WhichOneof("Type") for each in body.models], "edges": named_edges(wiring, True)}


def cntk(model):
    functions = [each.dictionary_value.data for each in model.data["primitive_functions"].vector_value.value]
    variables = [each.dictionary_value.data for each in model.data["inputs"].vector_value.value]
    words = {2: "Tanh", 3: "ReLU", 4: "Exp", 10: "Softmax", 17: "Pooling", 19: "Plus", 21: "ElementTimes", 31: "Times"}
    words |= {1: "Sigmoid", 16: "Reshape", 33: "Convolution", 44: "Combine", 62: "NoOp", 75: "StableSigmoid"}
    nodes, wiring = [], []
    for each in functions:
        uid, code = each["uid"].string_value, each["op"].size_t_value
        nodes.append((uid, each["block_function_op_name"].string_value if code == 57 else words[code]))
        wiring.append(([name.string_value.split("_Output_")[0] for name in each["inputs"].vector_value.value], [uid]))
    stored = [each for each in variables if each["kind"].size_t_value in (2, 3)]
    given = [each for each in variables if each["kind"].size_t_value == 0]
    return {
        "nodes": nodes,
        "edges": named_edges(wiring),
        "inputs": [each["name"].string_value or each["uid"].string_value for each in given],
        "weights": [list(each["shape"].nd_shape_value.shape_dim) for each in stored],
    }


def mir(model):
    def parents(vertex):
        return [each.id for one in vertex.parameters for each in (one.parent_vertex, *one.vertex_array_param.values)]

    vertices = model.graph.vertices
    nodes = [(each.id.id, each.vertexType.split(".")[-1]) for each in vertices]
    return {"nodes": nodes, "edges": named_edges([(parents(each), [each.id.id]) for each in vertices])}


def torch(model):
    def modules(module):
        return [module, *(each for inner in module.submodules for each in modules(inner))]

    every = modules(model.main_module)
    weights = [list(model.tensors[each.tensor_id].dims) for module in every for each in module.parameters]
    return {"operators": ["Module"] * len(every), "weights": weights}


def paddle(program):
    ops = program.blocks[0].ops
    wiring = [[[name for each in side for name in each.arguments] for side in (op.inputs, op.outputs)] for op in ops]
    return {
        "operators": [op.type for op in ops],
        "edges": named_edges(wiring, in_place=True),
        "inputs": [op.outputs[0].arguments[0] for op in ops if op.type == "feed"],
        "outputs": [op.inputs[0].arguments[0] for op in ops if op.type == "fetch"],
        "weights": [list(each.type.lod_tensor.tensor.dims) for each in program.blocks[0].vars if each.persistable],
    }


def xla(module):
    entry = next(each for each in module.computations if each.id == module.entry_computation_id)
    steps = entry.instructions
    return {
        "nodes": [(each.name, each.opcode) for each in steps],
        "edges": named_edges([(map(str, each.operand_ids), [str(each.id)]) for each in steps]),
        "inputs": [each.name for each in steps if each.opcode == "parameter"],
        "outputs": [each.name for each in steps if each.id == entry.root_id],
    }


READINGS = {
    "paddle.framework.proto.ProgramDesc": paddle,
    "xla.HloModuleProto": xla,
    "onnx.ModelProto": onnx,
    "mind_ir.ModelProto": mindir,
    "caffe.NetParameter": caffe,
    "caffe2.NetDef": caffe2,
    "tensorflow.GraphDef": tensorflow,
    "tensorflow.SavedModel": lambda model: tensorflow(model.meta_graphs[0].graph_def),
    "CoreML.Specification.Model": coreml,
    "CNTK.proto.Dictionary": cntk,
    "mir.ProtoModel": mir,
    "torch.ModelDef": torch,
}
MODELS = [entry for entry in corpus() if entry["type"] in READINGS and not entry["file"].endswith(".ckp")]


def assert_agrees(outcome, message):
    assert (outcome.status, outcome.err) == (0, "")
    graph = json.loads(outcome.out)
    ours = {
        "nodes": [(each["name"], each["op"]) for each in graph["nodes"]],
        "operators": [each["op"] for each in graph["nodes"]],
        "edges": set(map(tuple, graph["edges"])),
        "inputs": [each["name"] for each in graph["inputs"]],
        "outputs": [each["name"] for each in graph["outputs"]],
        "weights": [each["shape"] or [] for each in graph["weights"]],
    }
    expected = READINGS[message.DESCRIPTOR.full_name](message)
    assert {key: ours[key] for key in expected} == expected


@pytest.mark.parametrize("net", NETS, ids=lambda net: net.type)
def test_a_built_model(cli, net):
    assert_agrees(cli("model", net.data, "-t", net.type, "--json"), net.message)


@needs_shared
@pytest.mark.parametrize("entry", MODELS, ids=lambda entry: entry["file"])
def test_a_model_of_the_corpus(cli, entry):
    path, message = SHARED / "corpus" / entry["file"], runtime_class(entry["type"])()
    data = path.read_bytes()
    if "zip" in entry["layers"]:
        with zipfile.ZipFile(path) as archive:
            data = archive.read(next(name for name in archive.namelist() if name.endswith("/model.json")))
    if "json" in entry["layers"]:
        json_format.Parse(data, message, ignore_unknown_fields=True)
    elif "text" in entry["layers"]:
        text_format.Parse(data, message)
    else:
        message.ParseFromString(data)
    assert_agrees(cli("model", path, "--json"), message)


def test_the_overview_counts_weights_that_lie_in_constants(cli):
    constant = 'node { op_type: "Constant" output: "k" attribute { tensors { dims: [3, 4] } } } output { name: "g:y"'
    net = MINDIR.changed('output { name: "g:y"', constant)
    assert re.search(r"Parameters +4 in 3 weights\nIn constants +12 more", cli("model", net.data, "-t", net.type).out)
