"""Each tensor of the catalogue reads as numpy reads what Google's runtime parsed."""

import zipfile

import ml_dtypes
import numpy as np
import pytest
from google.protobuf import json_format, text_format

from protoloupe.analysis.tensors.elements import ELEMENT_TYPES
from protoloupe.analysis.tensors.formats import array_at
from protoloupe.document.document import Document, Options
from protoloupe.errors import FormatError, PathError
from protoloupe.schema import catalogue
from protoloupe.storage.rope import Rope
from tests.analysis.tensors.building import (
    ONNX,
    TENSORFLOW,
    array_of,
    assert_same,
    built,
    bundled,
    encoded,
    message_class,
    tensor_at,
    tensorflow_shape,
)
from tests.support import SHARED, corpus, needs_shared

FLOATS = np.array([[1.5, -2, 0], [0.25, 4, 96]], "f4")
INTEGERS = np.array([[1, -2, 0], [100, -128, 7]], "i4")
F, N, DIMS = FLOATS.ravel().tolist(), INTEGERS.ravel().tolist(), [2, 3]
HALF_BITS = FLOATS.astype("f2").view("u2").ravel().tolist()
SHAPE = tensorflow_shape(2, 3)

TENSORS = {tensor.message: tensor for format in catalogue.formats() for tensor in format.keys.tensor}
MIL_TYPE = {"tensorType": {"dataType": "FLOAT32", "dimensions": [{"constant": {"size": size}} for size in DIMS]}}
CASES = [
    ("CoreML.Specification.WeightParams", {"floatValue": F}, FLOATS.ravel()),
    (
        "CoreML.Specification.MILSpec.Value",
        {"type": MIL_TYPE, "immediateValue": {"tensor": {"floats": {"values": F}}}},
        FLOATS,
    ),
    (ONNX, {"dims": DIMS, "data_type": 1, "float_data": F}, FLOATS),
    (ONNX, {"dims": DIMS, "data_type": 3, "int32_data": N}, INTEGERS.astype("i1")),
    (ONNX, {"dims": DIMS, "data_type": 7, "int64_data": N}, INTEGERS.astype("i8")),
    (ONNX, {"dims": DIMS, "data_type": 9, "int32_data": [1, 0, 1, 0, 0, 1]}, np.array([[1, 0, 1], [0, 0, 1]], bool)),
    (ONNX, {"dims": DIMS, "data_type": 10, "int32_data": HALF_BITS}, FLOATS.astype("f2")),
    (ONNX, {"dims": [2], "data_type": 17, "int32_data": [0x38, 0xC0]}, np.array([1, -2], ml_dtypes.float8_e4m3fn)),
    (ONNX, {"dims": [1], "data_type": 13, "uint64_data": [2**64 - 1]}, np.array([2**64 - 1], "u8")),
    (ONNX, {"dims": [3], "data_type": 14, "float_data": F}, FLOATS.ravel().view("c8")),
    (ONNX, {"dims": [3], "data_type": 22, "raw_data": b"\xe1\x07"}, np.array([1, -2, 7], ml_dtypes.int4)),
    (ONNX, {"dims": [3], "data_type": 21, "int32_data": [0xE1, 7]}, np.array([1, 14, 7], ml_dtypes.uint4)),
    (ONNX, {"data_type": 11, "double_data": [2.5]}, np.float64(2.5)),
    (ONNX, {"dims": [0, 3], "data_type": 1}, np.zeros((0, 3), "f4")),
    ("mind_ir.TensorProto", {"dims": DIMS, "data_type": 10, "raw_data": FLOATS.astype("f2").tobytes()}, "f2"),
    ("org.nd4j.ir.TensorProto", {"dims": DIMS, "data_type": 11, "double_data": F}, "f8"),
    ("org.nd4j.ir.TensorProto", {"dims": DIMS, "data_type": 10, "half_val": HALF_BITS}, "f2"),
    (
        "CNTK.proto.NDArrayView",
        {"shape": {"shape_dim": [3, 2]}, "data_type": "Float", "float_values": {"value": F}},
        FLOATS,
    ),
    (
        "CNTK.proto.NDArrayView",
        {"shape": {"shape_dim": [3, 2]}, "data_type": "Int16", "sint32_values": {"value": N}},
        INTEGERS.astype("i2"),
    ),
    ("caffe2.TensorProto", {"dims": DIMS, "float_data": F}, FLOATS),
    ("caffe2.TensorProto", {"dims": DIMS, "data_type": "FLOAT16", "int32_data": HALF_BITS}, "f2"),
    ("caffe2.QTensorProto", {"dims": DIMS, "data": N}, INTEGERS),
    ("caffe2.OperatorDef", {"arg": [{"name": "shape", "ints": DIMS}, {"name": "values", "floats": F}]}, FLOATS),
    (TENSORFLOW, {"tensor_shape": SHAPE, "dtype": "DT_FLOAT", "float_val": F}, FLOATS),
    (TENSORFLOW, {"tensor_shape": SHAPE, "dtype": "DT_HALF", "half_val": HALF_BITS}, "f2"),
    (
        TENSORFLOW,
        {"tensor_shape": SHAPE, "dtype": "DT_BFLOAT16", "half_val": (FLOATS.view("u4") >> 16).ravel().tolist()},
        FLOATS.astype(ml_dtypes.bfloat16),
    ),
    (
        TENSORFLOW,
        {"tensor_shape": tensorflow_shape(2), "dtype": "DT_FLOAT8_E5M2", "float8_val": b"\x3c\xc0"},
        np.array([1, -2], ml_dtypes.float8_e5m2),
    ),
    (TENSORFLOW, {"tensor_shape": SHAPE, "dtype": "DT_INT32", "int_val": [1, 2]}, np.int32([[1, 2, 2], [2, 2, 2]])),
    (TENSORFLOW, {"tensor_shape": SHAPE, "dtype": "DT_DOUBLE"}, np.zeros((2, 3))),
    ("caffe.BlobProto", {"shape": {"dim": DIMS}, "data": F}, FLOATS),
    ("caffe.BlobProto", {"num": 1, "channels": 1, "height": 2, "width": 3, "data": F}, FLOATS[None, None]),
    ("mir.DoubleTensor", {"shape": DIMS, "values": F}, "f8"),
    ("mir.IntegerTensor", {"shape": DIMS, "values": N}, INTEGERS),
    ("mir.BooleanTensor", {"shape": [2], "values": [True, False]}, np.array([True, False])),
]


@pytest.mark.parametrize(("type_name", "fields", "expected"), CASES, ids=[case[0] for case in CASES])
def test_values(type_name, fields, expected):
    assert_same(tensor_at(built(type_name, **fields)), FLOATS.astype(expected) if type(expected) is str else expected)


def test_every_format_that_holds_data_has_a_case():
    assert {case[0] for case in CASES} == {name for name, each in TENSORS.items() if each.data}


@pytest.mark.parametrize("described", TENSORS.values(), ids=lambda each: each.message)
def test_the_catalogue_names_fields_that_exist(described):
    routes = [described.requires, described.name, described.type, described.elsewhere, described.location]
    for route in " ".join([*routes, *described.shape, *described.data, *described.unreadable]).split():
        descriptor = bundled().find_message(described.message)
        for step in route.split("."):
            descriptor = descriptor.fields_by_name[step.partition("[")[0]].message_type
    assert set(described.types.values()) <= {*ELEMENT_TYPES, "strings", "resources", "variants"}


@pytest.mark.parametrize(
    ("code", "stored", "expected"),
    [  # from the formats' definitions: 1, -2, and the largest finite value
        (10, "003c 00c0 ff7b", [1, -2, 65504]),
        (16, "803f 00c0 7f7f", [1, -2, (2 - 2**-7) * 2.0**127]),
        (17, "38 c0 7e", [1, -2, 448]),
        (18, "40 c8 7f", [1, -2, 240]),
        (19, "3c c0 7b", [1, -2, 57344]),
        (20, "40 c4 7f", [1, -2, 57344]),
        (23, "c2 07", [1, -2, 6]),
    ],
)
def test_narrow_floats(code, stored, expected):
    tensor = tensor_at(built(ONNX, dims=[3], data_type=code, raw_data=bytes.fromhex(stored)))
    assert array_of(tensor).astype(float).tolist() == expected


@pytest.mark.parametrize(
    ("type_name", "fields", "problem", "shown"),
    [
        (
            ONNX,
            {"dims": DIMS, "data_type": 1, "data_location": 1, "external_data": [{"key": "location", "value": "w"}]},
            'float32 [2, 3] is stored elsewhere, in "w"',
            0,
        ),
        (
            ONNX,
            {"data_location": 1, "external_data": [{"key": "offset", "value": "8"}, {"key": "location", "value": "w"}]},
            'elsewhere, in "w"',
            0,
        ),
        ("mind_ir.TensorProto", {"data_type": 1, "external_data": {"location": "w"}}, 'elsewhere, in "w"', 0),
        ("caffe2.TensorProto", {"external_data": {"record_id": "w"}}, 'elsewhere, in "w"', 0),
        ("torch.TensorDef", {"dims": DIMS, "data": {"key": "tensors/0"}}, 'elsewhere, in "tensors/0"', 0),
        (ONNX, {"dims": DIMS, "data_type": 1, "raw_data": bytes(21)}, "needs 24 bytes, and the field holds 21", 5),
        (ONNX, {"dims": [2], "data_type": 1, "float_data": F}, "needs 2 numbers, and the field holds 6", 6),
        (ONNX, {"dims": [-1, 3], "data_type": 1, "float_data": F}, "fits no data", 6),
        (ONNX, {"dims": [2**62, 2**62], "data_type": 1, "float_data": F}, "fits no data", 6),
        (ONNX, {"dims": DIMS, "data_type": 1}, "holds no data", 0),
        (ONNX, {"dims": DIMS, "data_type": 11, "float_data": F}, "does not match its type", 6),
        (ONNX, {"dims": DIMS, "data_type": 6, "float_data": F}, "does not match its type", 6),
        (ONNX, {"dims": DIMS, "data_type": 1, "int64_data": N}, "does not match its type", 6),
        (ONNX, {"dims": [1], "data_type": 8, "string_data": [b"a"]}, "holds strings, not numbers", 0),
        (ONNX, {"dims": [1], "data_type": 99, "raw_data": b"ab"}, "not known (99)", 2),
        ("mind_ir.TensorProto", {"data_type": 1, "compression_type": "FSE", "raw_data": b"abc"}, "is compressed", 3),
        ("CNTK.proto.NDArrayView", {"data_type": 1, "storage_format": 1, "float_values": {"value": F}}, "sparse", 6),
    ],
)
def test_problems_are_told_and_what_is_there_shows(type_name, fields, problem, shown):
    tensor = tensor_at(built(type_name, **fields))
    assert problem in tensor.problem
    assert array_of(tensor).shape == (shown,)


def test_a_cut_off_tensor_is_damaged():
    data = encoded(ONNX, dims=DIMS, data_type=1, raw_data=FLOATS.tobytes())[:-5]
    assert "damaged" in tensor_at(Document(Rope(data), Options(bundled(), ONNX, layers=()))).problem


def test_the_user_can_overrule_type_and_shape():
    document = built(ONNX, dims=[7], data_type=99, raw_data=FLOATS.tobytes())
    assert_same(tensor_at(document, "", "int16", (-1, 4)), FLOATS.view("i2").reshape(-1, 4))
    with pytest.raises(FormatError, match="not an element type"):
        tensor_at(document, "", "float7")


def test_another_type_alone_gives_a_flat_list_where_the_shape_no_longer_fits():
    document = built(ONNX, dims=DIMS, data_type=1, raw_data=FLOATS.tobytes())
    assert_same(tensor_at(document, "", "uint32"), FLOATS.view("u4"))
    assert_same(tensor_at(document, "", "uint8"), FLOATS.view("u1").ravel())


def test_the_chosen_one_of_two_data_fields_shows():
    document = built("caffe.BlobProto", shape={"dim": [1]}, data=[1], diff=[2])
    assert [array_of(tensor_at(document, path))[0] for path in ("", "diff", "diff[0]")] == [1, 2, 2]


def test_a_tensor_is_found_from_inside_and_from_the_constant_that_holds_it():
    value = {"tensor": {"dtype": "DT_FLOAT", "tensor_shape": SHAPE, "float_val": F}}
    document = built("tensorflow.GraphDef", node=[{"name": "w", "attr": {"value": value}}, {"name": "other"}])
    for path in ("node[0]", 'node[0].attr["value"].tensor.float_val[1]'):
        assert array_at(document.node(path)).path == 'node[0].attr["value"].tensor'
    assert tensor_at(document, "node[0]").name == "w"
    with pytest.raises(PathError, match="is not a tensor"):
        tensor_at(document, "node[1].name")


def onnx_array(message):
    dtype = {1: "f4", 2: "u1", 3: "i1", 6: "i4", 7: "i8", 9: "?", 10: "f2", 11: "f8", 17: "f8"}.get(message.data_type)
    listed = message.float_data or message.int64_data or message.int32_data or message.double_data
    if dtype and (message.raw_data or listed):
        flat = np.frombuffer(message.raw_data, dtype) if message.raw_data else np.array(listed, dtype)
        return flat.reshape(message.dims) if flat.size == np.prod(message.dims) else None
    return None


def tensorflow_array(message):
    kinds = {1: ("f4", "float"), 2: ("f8", "double"), 3: ("i4", "int"), 9: ("i8", "int64"), 10: ("?", "bool")}
    if message.dtype not in kinds:
        return None
    (dtype, field), shape = kinds[message.dtype], [dim.size for dim in message.tensor_shape.dim]
    if message.tensor_content:
        return np.frombuffer(message.tensor_content, dtype).reshape(shape)
    listed, size = list(getattr(message, f"{field}_val")) or [0], int(np.prod(shape))
    return np.array((listed + listed[-1:] * size)[:size], dtype).reshape(shape)


def cntk_array(message):
    flat = np.float32(message.float_values.value) if message.data_type == 1 else np.array(message.double_values.value)
    return flat.reshape(message.shape.shape_dim, order="F").T


def caffe_array(message):
    old_shape = message.num, message.channels, message.height, message.width
    return np.float32(message.data).reshape(message.shape.dim or old_shape)


ORACLES = {
    ONNX: onnx_array,
    "mind_ir.TensorProto": onnx_array,
    TENSORFLOW: tensorflow_array,
    "CNTK.proto.NDArrayView": cntk_array,
    "caffe.BlobProto": caffe_array,
    "mir.DoubleTensor": lambda message: np.array(message.values).reshape(message.shape),
}


def torch_arrays(entry):
    with zipfile.ZipFile(SHARED / "corpus" / entry["file"]) as archive:
        folder = archive.namelist()[0].partition("/")[0]
        for at, tensor in enumerate(parsed(entry).tensors):
            dtype = np.dtype({1: "f4", 2: "i4", 10: "i8", 13: "f8"}[tensor.data_type])
            data, strides = archive.read(f"{folder}/{tensor.data.key}"), [dtype.itemsize * n for n in tensor.strides]
            yield f"tensors[{at}]", np.ndarray(tuple(tensor.dims), dtype, data, tensor.offset * dtype.itemsize, strides)


def tensors_in(message, path=""):
    if message.DESCRIPTOR.full_name in ORACLES:
        yield path, ORACLES[message.DESCRIPTOR.full_name](message)
    for field, value in message.ListFields():
        if not field.message_type:
            continue
        inner = f"{path}.{field.name}".lstrip(".")
        if not field.is_repeated:
            yield from tensors_in(value, inner)
        elif not field.message_type.GetOptions().map_entry:
            for at, each in enumerate(value):
                yield from tensors_in(each, f"{inner}[{at}]")
        elif field.message_type.fields_by_name["value"].message_type:
            for key in value:
                yield from tensors_in(value[key], f'{inner}["{key}"]' if isinstance(key, str) else f"{inner}[{key}]")


def parsed(entry):
    path, message = SHARED / "corpus" / entry["file"], message_class(entry["type"])()
    if "zip" in entry["layers"]:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(next(name for name in archive.namelist() if name.endswith("model.json")))
        return json_format.Parse(text, message, ignore_unknown_fields=True)
    if entry["layers"]:
        return (json_format if "json" in entry["layers"] else text_format).Parse(path.read_text("utf-8"), message)
    return message.FromString(path.read_bytes())


@needs_shared
@pytest.mark.parametrize(
    "folder", ["mir", "mindir", "cntk", "onnx", "onnx_tensor", "tf_graphdef", "tf_savedmodel", "caffe", "torch"]
)
def test_the_corpus(folder):
    compared = 0
    for entry in (each for each in corpus() if each["file"].startswith(folder + "/")):
        document = Document.open(SHARED / "corpus" / entry["file"], Options(bundled(), entry["type"]))
        for path, expected in torch_arrays(entry) if folder == "torch" else tensors_in(parsed(entry)):
            tensor = tensor_at(document, path)
            if expected is None:
                assert tensor.problem or not tensor.size, path
            else:
                assert_same(tensor, expected)
                compared += 1
    assert compared
