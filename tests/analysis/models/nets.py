"""A small network in each format but ONNX, as text, and Google's runtime to read it."""

import functools
from typing import NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from tests.support import PROJECT

FOLDERS = {"mind_ir": "mindir", "CNTK": "cntk", "CoreML": "coreml", "xla": "xla_hlo"}


@functools.cache
def runtime_class(name):
    package = name.partition(".")[0]
    folders = ["caffe2", "torch"] if package == "torch" else [FOLDERS.get(package, package)]
    pool = descriptor_pool.DescriptorPool()
    for folder in folders:
        compiled = (PROJECT / "proto" / folder / "descriptors.binpb").read_bytes()
        for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
            for needed in (each for each in file.dependency if each.startswith("google/protobuf/")):
                __import__(needed.removesuffix(".proto").replace("/", ".") + "_pb2")
                pool.AddSerializedFile(descriptor_pool.Default().FindFileByName(needed).serialized_pb)
            pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


class Net(NamedTuple):
    type: str
    text: str

    @property
    def message(self):
        return text_format.Parse(self.text, runtime_class(self.type)())

    @property
    def data(self):
        return self.message.SerializeToString(deterministic=True)

    def changed(self, *changes):
        """Each pair of texts is one replacement. A line that is left with the word GONE goes."""
        text = self.text
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return Net(self.type, "\n".join(line for line in text.splitlines() if "GONE" not in line))


CAFFE = Net(
    "caffe.NetParameter",
    """
    input: "old" input_dim: [1, 3, 8, 8]
    layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [1, 4] } } }
    layer { name: "fc" type: "InnerProduct" bottom: "x" top: "h" blobs { shape { dim: [2, 1] } data: [1, 2] } }
    layer { name: "relu" type: "ReLU" bottom: "h" top: "h" }
    layer { name: "norm" type: "LRN" bottom: "h" top: "n" }
    layer { name: "prob" type: "Softmax" bottom: "n" top: "y" }
    """,
)
CAFFE2 = Net(
    "caffe2.NetDef",
    """
    op { name: "fc" type: "FC" input: ["x", "w"] output: "h" }
    op { name: "copy" type: "Copy" input: "h" output: "c" }
    op { name: "relu" type: "Relu" input: "h" output: "h" }
    op { name: "sum" type: "Add" input: ["c", "h"] output: "s" }
    op { name: "spare" type: "Neg" input: "x" output: "unused" }
    op { name: "prob" type: "Softmax" input: "s" output: "y" }
    external_input: ["x", "w"]
    external_output: ["y"]
    """,
)
MINDIR = Net(
    "mind_ir.ModelProto",
    """
    graph {
      name: "g"
      input { name: "g:x" tensor { data_type: 1 dims: [1, 2] } }
      parameter { name: "g:w" data_type: 1 dims: [2] float_data: [1, 2] }
      parameter { name: "g:idle" data_type: 1 float_data: 1 }
      parameter { name: "g:shared" data_type: 1 float_data: 1 }
      node { name: "mul" op_type: "REF::Mul:0" input: ["g:x", "g:w"] output: "g:h" }
      node { name: "relu" op_type: "ReLU" input: "g:h" output: "g:a" }
      node { name: "call" op_type: "REF::f" input: "g:a" output: "g:y" }
      output { name: "g:y" }
    }
    functions { name: "f" input { name: "f:p" } output { name: "f:r" }
      node { name: "add" op_type: "Add" input: ["f:p", "g:shared"] output: "f:r" } }
    primitives { name: "Mul:0" op_type: "Mul" }
    """,
)
_FLOAT = 'attr { key: "dtype" value { type: DT_FLOAT } }'
_TF_NODES = f"""
    node {{ name: "x" op: "Placeholder" {_FLOAT}
      attr {{ key: "shape" value {{ shape {{ dim {{ size: 7 }} dim {{ size: 2 }} }} }} }} }}
    node {{ name: "w" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT float_val: 1 }} }} }} }}
    node {{ name: "idle" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 int_val: 1 }} }} }} }}
    node {{ name: "ready" op: "NoOp" }}
    node {{ name: "halves" op: "Split" input: ["w", "x"] attr {{ key: "_class" value {{ list {{ s: "loc:@w" }} }} }} }}
    node {{ name: "relu" op: "Relu" input: ["halves:1", "^ready"] attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
    node {{ name: "y" op: "Add" input: ["relu:0", "halves", "^halves"]
      attr {{ key: "_output_shapes" value {{ list {{ shape {{ dim {{ size: 07 }} dim {{ size: 1 }} }} }} }} }} }}
"""
GRAPH_DEF = Net("tensorflow.GraphDef", _TF_NODES)
SAVED_MODEL = Net(
    "tensorflow.SavedModel",
    rf"""
    meta_graphs {{ graph_def {{ {_TF_NODES} }}
      collection_def {{ key: "variables" value {{ bytes_list {{ value: "\n\003w:0" }} }} }}
      signature_def {{ key: "serving_default" value {{
        inputs {{ key: "in" value {{ name: "x:0" tensor_shape {{ dim {{ size: 7 }} dim {{ size: 2 }} }} }} }}
        outputs {{ key: "out" value {{ name: "y:0" }} }}
    }} }} }}
    """,
)
_ARRAY = "type { multiArrayType { dataType: DOUBLE } }"
CORE_ML = Net(
    "CoreML.Specification.Model",
    f"""
    description {{
      input {{ name: "x" type {{ multiArrayType {{ dataType: FLOAT32 shape: [2] }} }} }}
      input {{ name: "picture" type {{ imageType {{ width: 8 height: 6 colorSpace: RGB }} }} }}
      output {{ name: "y" {_ARRAY} }}
    }}
    neuralNetwork {{
      layers {{ name: "fc" input: "x" output: "h"
        innerProduct {{ inputChannels: 2 outputChannels: 1 weights {{ floatValue: [1, 2] }} }} }}
      layers {{ name: "relu" input: "h" output: "a" activation {{ ReLU {{}} }} }}
      layers {{ name: "spare" input: "picture" output: "unused" flatten {{}} }}
      layers {{ name: "prob" input: "a" output: "y" softmax {{}} }}
    }}
    """,
)
CLASSIFIER = Net(
    "CoreML.Specification.Model",
    """
    description { input { name: "x" } output { name: "label" } predictedFeatureName: "label" }
    neuralNetworkClassifier {
      layers { name: "relu" input: "x" output: "a" activation { ReLU {} } }
      layers { name: "prob" input: "a" output: "scores" softmax {} }
      labelProbabilityLayerName: "scores"
    }
    """,
)


def _operation(kind, result, **inputs):
    bound = (f'inputs {{ key: "{key}" value {{ arguments {{ name: "{name}" }} }} }}' for key, name in inputs.items())
    return f'operations {{ type: "{kind}" {" ".join(bound)} outputs {{ name: "{result}" }} }}'


PROGRAM = Net(
    "CoreML.Specification.Model",
    f"""
    description {{ input {{ name: "in" }} output {{ name: "out" }} }}
    mlProgram {{ functions {{ key: "main" value {{ inputs {{ name: "in" }} opset: "CoreML5"
      block_specializations {{ key: "CoreML5" value {{ outputs: "out"
        {_operation("const", "k")}
        {_operation("leaky_relu", "a", alpha="k", x="in")}
        {_operation("sin", "unused", x="in")}
        {_operation("tanh", "out", x="a")}
    }} }} }} }} }}
    """,
)
MIR = Net(
    "mir.ProtoModel",
    """
    graph {
      vertices { id { id: "0" } vertexType: "a.ConstantDoubleVertex"
        parameters { name: "constant" double_tensor_param { shape: [2] values: [1, 2] } } }
      vertices { id { id: "1" } vertexType: "a.ExpVertex" parameters { name: "in" parent_vertex { id: "0" } } }
      vertices { id { id: "2" } label: "height" vertexType: "a.GaussianVertex"
        parameters { name: "mu" parent_vertex { id: "1" } }
        parameters { name: "more" vertex_array_param { values { id: "0" } } } }
      default_state { id { id: "2" } vertex_label: "height" isObserved: true }
    }
    """,
)
TORCH = Net(
    "torch.ModelDef",
    """
    main_module { name: "net" submodules { name: "fc" parameters { name: "weight" tensor_id: 0 } } }
    tensors { dims: [2, 3] data_type: FLOAT }
    """,
)


def _entries(**values):
    return " ".join(f'data {{ key: "{key}" value {{ {_cntk(value)} }} }}' for key, value in values.items())


def _cntk(value):
    if isinstance(value, dict):
        return f"dictionary_value {{ {_entries(**value)} }}"
    if isinstance(value, list):
        end = "\n" if any(isinstance(each, dict) for each in value) else " "
        return f"vector_value {{{end}{''.join(f'value {{ {_cntk(each)} }}{end}' for each in value)}}}"
    return f'string_value: "{value}"' if isinstance(value, str) else f"size_t_value: {value}"


CNTK = Net(
    "CNTK.proto.Dictionary",
    _entries(
        root="Softmax9",
        inputs=[
            {"uid": "Input1", "kind": 0, "name": "pixels"},
            {"uid": "Parameter2", "kind": 2, "name": "W"},
            {"uid": "Placeholder3", "kind": 4, "name": "pixels"},
        ],
        primitive_functions=[
            {"uid": "Tanh4", "op": 2, "inputs": ["Input1"]},
            {"uid": "Times5", "op": 31, "inputs": ["Parameter2", "Placeholder3"]},
            {
                "uid": "Block6",
                "op": 57,
                "name": "dense",
                "inputs": ["Parameter2", "Tanh4_Output_0"],
                "block_function_op_name": "Dense",
                "block_function_composite": {"root": "Times5"},
                "block_function_composite_arguments_map_keys": ["Placeholder3"],
                "block_function_composite_arguments_map_values": ["Tanh4_Output_0"],
            },
            {"uid": "Exp7", "op": 4, "inputs": ["Input1"]},
            {"uid": "ReLU8", "op": 3, "inputs": ["Block6_Output_0"]},
            {"uid": "Softmax9", "op": 10, "inputs": ["ReLU8_Output_0"]},
        ],
    ),
)


def _variable(name, dims, more=""):
    tensor = f"lod_tensor {{ tensor {{ data_type: FP32 dims: {dims} }} }}"
    return f'vars {{ name: "{name}" type {{ type: LOD_TENSOR {tensor} }} {more} }}'


def _operator(kind, inputs, outputs, more=""):
    sides = [(side, *pair.split("=")) for side, pairs in (("in", inputs), ("out", outputs)) for pair in pairs.split()]
    bound = " ".join(f'{side}puts {{ parameter: "{key}" arguments: "{name}" }}' for side, key, name in sides)
    return f'ops {{ type: "{kind}" {bound} {more} }}'


PADDLE = Net(
    "paddle.framework.proto.ProgramDesc",
    f"""
    blocks {{ idx: 0 parent_idx: -1
      {_variable("x", [-1, 3])} {_variable("w", [3, 2], "persistable: true")} {_variable("spare", [1])}
      {_variable("h", [-1, 2])} {_variable("d", [-1, 2])} {_variable("mask", [-1, 2])}
      {_operator("feed", "X=feed", "Out=x")}
      {_operator("conv2d", "Filter=w Input=x", "Output=h")}
      {_operator("dropout", "X=h", "Mask=mask Out=d")}
      {_operator("while", "X=d", "Out=d", 'attrs { name: "sub_block" type: BLOCK block_idx: 1 }')}
      {_operator("fetch", "X=d", "Out=fetch")}
    }}
    blocks {{ idx: 1 parent_idx: 0 {_operator("tanh", "X=x", "Out=spare")} }}
    """,
)
XLA = Net(
    "xla.HloModuleProto",
    """
    name: "jit_f" entry_computation_id: 9
    computations { name: "sum" id: 5 root_id: 4 instructions { name: "p" opcode: "parameter" id: 4 } }
    computations { name: "main" id: 9 root_id: 3
      instructions { name: "x" opcode: "parameter" shape { element_type: F32 dimensions: [2, 3] } }
      instructions { name: "zero" opcode: "constant" id: 1 shape { element_type: F32 } literal { f32s: 0 } }
      instructions { name: "t" opcode: "tanh" id: 2 operand_ids: 0 }
      instructions { name: "r" opcode: "reduce" id: 3 operand_ids: [2, 1] called_computation_ids: 5 }
    }
    """,
)
NETS = [CAFFE, CAFFE2, MINDIR, GRAPH_DEF, SAVED_MODEL, CORE_ML, CLASSIFIER, PROGRAM, MIR, TORCH, CNTK, PADDLE, XLA]
