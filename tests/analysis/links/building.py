"""A small profile and a small model, made by Google's runtime."""

from google.protobuf import message_factory
from onnx import TensorProto, helper

from protoloupe.document.document import Document, Options
from protoloupe.schema import bundled
from protoloupe.storage.rope import Rope

PROFILE = "perftools.profiles.Profile"


def opened(message, name):
    return Document(Rope(message.SerializeToString()), Options(type_name=name))


def profile():
    return message_factory.GetMessageClass(bundled.schemas()["pprof"].pool.FindMessageTypeByName(PROFILE))(
        string_table=["", "main", "work"],
        function=[{"id": 1, "name": 1, "start_line": 2}, {"id": 70, "name": 2}],
        location=[{"id": 1, "line": [{"function_id": 70}]}, {"id": 2, "line": [{"function_id": 1, "line": 5}]}],
        sample=[{"location_id": [2, 1], "value": [10]}],
    )


def branching_model():
    nodes = [
        helper.make_node("Add", ["x", "w"], ["s"], "sum"),
        helper.make_node("Relu", ["s"], ["y"], "left"),
        helper.make_node("Neg", ["s"], ["n"], "right"),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    weight = helper.make_tensor("w", TensorProto.FLOAT, [2], [1, 2])
    return helper.make_model(helper.make_graph(nodes, "main", [x], [y], [weight]))
