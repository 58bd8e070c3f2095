"""Tensor messages of the bundled formats, written and read by Google's runtime."""

import functools

import numpy as np
from google.protobuf import message_factory

from protoloupe.analysis.tensors.tensor import TensorOverride, open_tensor
from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

ONNX = "onnx.TensorProto"
TENSORFLOW = "tensorflow.TensorProto"

bundled = functools.cache(Registry)


def message_class(type_name):
    return message_factory.GetMessageClass(bundled().find_message(type_name))


def encoded(type_name, /, **fields):
    return message_class(type_name)(**fields).SerializePartialToString(deterministic=True)


def built(type_name, /, **fields):
    return Document(Rope(encoded(type_name, **fields)), Options(bundled(), type_name, layers=()))


def tensorflow_shape(*sizes):
    return {"dim": [{"size": size} for size in sizes]}


def tensor_at(document, path="", type_name=None, shape=None):
    return open_tensor(document.node(path), TensorOverride(type_name, shape))


def array_of(tensor):
    return tensor.read(0, tensor.size).reshape(tensor.shape)


def assert_same(tensor, expected):
    """By their bits."""
    assert not tensor.problem
    found, expected = array_of(tensor), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()
