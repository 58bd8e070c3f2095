"""Weights as their layers see them: with names and shapes from the graph, and dequantized as onnxruntime does it."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.quantized import dequantized
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError, FormatError
from protoloupe.storage.rope import Rope
from tests.analysis.tensors.building import assert_same, built, tensor_at

CORE_ML = "CoreML.Specification.Model"
VALUES = np.arange(24, dtype="f4")
FLOATS = {"floatValue": VALUES}
CONVOLUTION = {"outputChannels": 4, "kernelChannels": 3, "kernelSize": [2, 1]}
RECURRENT = {"inputVectorSize": 6, "outputVectorSize": 4}
STORED = np.arange(-8, 8, dtype="i1").reshape(4, 4)


def layer(kind, **parameters):
    return built(CORE_ML, neuralNetwork={"layers": [{"name": "one", kind: parameters}]})


@pytest.mark.parametrize(
    ("kind", "parameters", "place", "expected"),
    [
        ("convolution", CONVOLUTION | {"weights": FLOATS}, "weights", VALUES.reshape(4, 3, 2, 1)),
        (
            "convolution",
            CONVOLUTION | {"isDeconvolution": True, "outputChannels": 8, "nGroups": 2, "weights": FLOATS},
            "weights",
            VALUES.reshape(3, 4, 2, 1),
        ),
        (
            "innerProduct",
            {"inputChannels": 6, "outputChannels": 4, "weights": {"float16Value": VALUES.astype("f2").tobytes()}},
            "weights",
            VALUES.astype("f2").reshape(4, 6),
        ),
        ("innerProduct", {"bias": {"int8RawValue": STORED.tobytes()}}, "bias", STORED.ravel()),
        (
            "uniDirectionalLSTM",
            RECURRENT | {"weightParams": {"inputGateWeightMatrix": FLOATS}},
            "weightParams.inputGateWeightMatrix",
            VALUES.reshape(4, 6),
        ),
    ],
)
def test_a_core_ml_weight_has_its_layers_shape(kind, parameters, place, expected):
    tensor = tensor_at(layer(kind, **parameters), f"neuralNetwork.layers[0].{kind}.{place}")
    assert_same(tensor, expected)
    assert tensor.name == f"one.{place.rpartition('.')[2]}"


def test_a_core_ml_weight_that_does_not_fit_or_is_packed():
    path, sizes = "neuralNetwork.layers[0].innerProduct.weights", {"inputChannels": 2, "outputChannels": 2}
    assert "needs 4 numbers" in tensor_at(layer("innerProduct", weights=FLOATS, **sizes), path).problem
    packed = {"rawValue": b"\x12\x34", "quantization": {"numberOfBits": 4}}
    assert_same(tensor_at(layer("innerProduct", weights=packed, **sizes), path), np.array([0x12, 0x34], "u1"))


def test_a_value_of_an_ml_program():
    kind = {"tensorType": {"dataType": "FLOAT16", "dimensions": [{"constant": {"size": size}} for size in (4, 6)]}}
    value = {"tensor": {"bytes": {"values": VALUES.astype("f2").tobytes()}}}
    document = built("CoreML.Specification.MILSpec.Value", type=kind, immediateValue=value)
    assert_same(tensor_at(document), VALUES.astype("f2").reshape(4, 6))


def test_a_cntk_weight_has_its_variables_name():
    array = {"data_type": 1, "shape": {"shape_dim": [6, 4]}, "float_values": {"value": VALUES}}
    variable = {"kind": {"size_t_value": 2}, "name": {"string_value": "W"}, "value": {"nd_array_view_value": array}}
    inputs = {"vector_value": {"value": [{"dictionary_value": {"data": variable}}]}}
    document = built("CNTK.proto.Dictionary", data={"inputs": inputs, "primitive_functions": {"vector_value": {}}})
    tensor = tensor_at(document, 'data["inputs"].vector_value.value[0].dictionary_value.data["value"]')
    assert_same(tensor, VALUES.reshape(4, 6))
    assert tensor.name == "W"


def onnx_model(node, **weights):
    output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph([node], "g", [], [output], [numpy_helper.from_array(weights[n], n) for n in weights])
    data = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()
    return data, Document(Rope(data), Options(type_name="onnx.ModelProto"))


@pytest.mark.parametrize(
    ("shape", "attributes"), [((), {}), ((4,), {}), ((4,), {"axis": -2}), ((2, 4), {"axis": 0, "block_size": 3})]
)
def test_a_weight_is_dequantized_as_its_node_does_it(shape, attributes):
    steps = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    node = helper.make_node("DequantizeLinear", ["w", "s", "z"], ["y"], **attributes)
    data, document = onnx_model(node, w=STORED, s=np.array(steps + 0.1, "f4"), z=np.array(steps - 3, "i1"))
    tensor = dequantized(tensor_at(document, "graph.initializer[0]"))
    expected = onnxruntime.InferenceSession(data).run(None, {})[0]
    assert_same(tensor, expected)
    assert tensor.read(5, 14).tolist() == expected.ravel()[5:14].tolist()
    with pytest.raises(EditError, match="not stored"):
        set_element(document, tensor, 0, "1")
    with pytest.raises(FormatError, match="not a quantized weight"):
        dequantized(tensor_at(document, "graph.initializer[2]"))


def test_a_weight_is_dequantized_by_the_quantizers_names():
    scales, node = np.array([1, 2, 4, 8], "f4"), helper.make_node("MatMulInteger", ["x", "w_quantized"], ["y"])
    _, document = onnx_model(node, w_quantized=STORED, w_scale=scales, w_zero_point=np.ones(4, "i1"))
    assert_same(dequantized(tensor_at(document, "graph.initializer[0]")), (STORED - 1) * scales)
