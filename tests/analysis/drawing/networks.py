"""Small ONNX models for the tests of drawing."""

import math

from onnx import TensorProto, helper

node = helper.make_node


def value(name, shape=("batch", 4)):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def weight(name, *shape):
    return TensorProto(name=name, data_type=TensorProto.FLOAT, dims=shape, raw_data=bytes(4 * math.prod(shape)))


def model(nodes, inputs=("x",), outputs=("y",), weights=(), functions=()):
    graph = helper.make_graph(nodes, "net", list(map(value, inputs)), list(map(value, outputs)), weights)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions).SerializeToString()


def diamond():
    """x > MatMul > Relu and Tanh > Add > y, and one node that no output needs."""
    nodes = [
        node("MatMul", ["x", "dense.weight"], ["h"], "dense"),
        node("Relu", ["h"], ["a"], "left"),
        node("Tanh", ["h"], ["b"], "right"),
        node("Add", ["a", "b"], ["y"], "sum"),
        node("Neg", ["x"], ["unused"], "spare"),
    ]
    return model(nodes, weights=[weight("dense.weight", 4, 4)])


def branching():
    """An If whose branches read a value from outside, and a call of a function."""
    branches = {
        f"{name}_branch": helper.make_graph([node(operator, ["h"], [name], name)], name, [], [value(name)])
        for name, operator in (("then", "Sin"), ("else", "Cos"))
    }
    twice = helper.make_function("own", "Twice", ["a"], ["b"], [node("Add", ["a", "a"], ["b"])], [])
    nodes = [node("Twice", ["x"], ["h"], "call", domain="own"), node("If", ["flag"], ["y"], "choice", **branches)]
    return model(nodes, inputs=("x", "flag"), functions=[twice])
