import re
import struct

import pytest
from google.protobuf import json_format, message_factory, text_format
from google.protobuf.struct_pb2 import Struct

from protoloupe import progress
from protoloupe.document.document import Document, Options
from protoloupe.errors import SchemaError
from protoloupe.schema import bundled, catalogue
from protoloupe.schema.registry import Registry
from protoloupe.tree.paths import resolve
from protoloupe.tree.summaries.checking import check_summaries
from protoloupe.tree.summaries.line import summary_line
from protoloupe.tree.summaries.parts import Part, Role, text_of

ANY_VALUE = "opentelemetry.proto.common.v1.AnyValue"
CNTK_FUNCTION = 'data { key: "op" value { size_t_value: %d } } data { key: "uid" value { string_value: "F1" } }'
LOSS = "".join(f"\\{byte:03o}" for byte in struct.pack("<f", 1.9321))


@pytest.fixture
def node_at(tmp_path):
    def node_at(type_name, content, path=""):
        if isinstance(content, str):
            message = message_factory.GetMessageClass(Registry().find_message(type_name))()
            content = text_format.Parse(content, message)
        (tmp_path / "data.bin").write_bytes(content.SerializePartialToString())
        document = Document.open(tmp_path / "data.bin", Options(type_name=type_name))
        return resolve(document.snapshot.root, path)

    return node_at


@pytest.mark.parametrize(
    ("type_name", "content", "path", "wanted"),
    [
        ("onnx.TensorProto", 'name: "hidden.weight" data_type: 1 dims: [64, 32]', "", "float32[64,32] hidden.weight"),
        ("onnx.TensorProto", "data_type: 7", "", "int64[]"),
        ("onnx.TensorProto", "data_type: 7", "data_type", "INT64 (7)"),
        ("onnx.TensorProto", 'name: "w" data_type: 999', "", '"w"  data_type: 999'),
        ("onnx.TensorProto", f"data_type: 1 dims: {list(range(9))}", "", "float32[0,1,2,3,4,5,6,7,…]"),
        (
            "onnx.ValueInfoProto",
            'name: "input_ids" type { tensor_type { elem_type: 7 shape {'
            ' dim { dim_param: "batch" } dim { dim_param: "seq" } dim { } dim { dim_value: 0 } } } }',
            "",
            "input_ids int64[batch,seq,?,0]",
        ),
        ("onnx.GraphProto", "node { } node { }", "node", "2 nodes"),
        ("onnx.GraphProto", r'node { op_type: "A" name: "a\nb" }', "node[0]", r"A a\nb"),
        ("CNTK.proto.Dictionary", CNTK_FUNCTION % 33, 'data["op"]', "33 (Convolution)"),
        ("CNTK.proto.Dictionary", CNTK_FUNCTION % 999, 'data["op"]', "999"),
        ("CNTK.proto.Dictionary", CNTK_FUNCTION % 0, "", "Negate F1"),
        (
            "tensorflow.Event",
            'wall_time: 1e9 step: 12 summary { value { tag: "train/loss" simple_value: 1.9321 } }',
            "",
            "step 12 train/loss 1.93",
        ),
        (
            "tensorflow.Event",
            f'summary {{ value {{ tag: "loss" tensor {{ dtype: DT_FLOAT tensor_content: "{LOSS}" }} }} }}',
            "",
            "step 0 loss 1.93",
        ),
        ("tensorflow.Event", "wall_time: 86400", "wall_time", "1970-01-02T00:00:00Z (86400.0)"),
        ("CoreML.Specification.NeuralNetworkLayer", 'name: "conv2d_4" convolution { }', "", "convolution conv2d_4"),
        (
            ANY_VALUE,
            'kvlist_value { values { key: "theme" value { string_value: "dark" } } }',
            "kvlist_value.values[0]",
            '"theme": "dark"',
        ),
        (
            "mind_ir.NodeProto",
            'name: "g:8" op_type: "REF::ReLU:6" attribute { name: "a" }'
            ' attribute { name: "shape" tensors { data_type: 1 dims: 2 } }',
            "",
            "ReLU 8 float32[2]",
        ),
        (
            "torch.ModelDef",
            'main_module { parameters { name: "w" tensor_id: 1 } } tensors { } tensors { dims: 3 data_type: INT8 }',
            "main_module.parameters[0]",
            "int8[3] w",
        ),
        (
            "torch.ModelDef",
            'main_module { parameters { name: "w" tensor_id: 5 } } tensors { }',
            "main_module.parameters[0]",
            '"w"  tensor_id: 5',
        ),
        ("caffe.ConvolutionParameter", "kernel_size: [3, 3] num_output: 8", "", "num_output: 8  kernel_size: [3, 3]"),
    ],
)
def test_a_row_says_what_a_thing_is(node_at, type_name, content, path, wanted):
    assert text_of(summary_line(node_at(type_name, content, path))) == wanted


def test_a_struct_reads_as_json(node_at):
    content = json_format.ParseDict({"a": {"theme": ["dark", None, True, 1.5, {}, ""]}}, Struct())
    line = summary_line(node_at("google.protobuf.Struct", content))
    assert text_of(line) == '{"a": {"theme": ["dark", null, true, 1.5, {}, ""]}}'


def test_the_kind_and_the_name_have_their_roles(node_at):
    line = summary_line(node_at("onnx.NodeProto", 'op_type: "Add" name: "sum"'))
    assert line == (Part("Add", Role.KIND), Part(" "), Part("sum", Role.NAME))


def test_a_long_text_keeps_its_end(node_at):
    text = text_of(summary_line(node_at("onnx.NodeProto", f'name: "{"a" * 100_000}/end"', "name")))
    assert len(text) < 500 and text.endswith('a/end"')


def test_a_summary_reads_a_bounded_amount(node_at):
    content = "1"
    for _ in range(4):
        content = f"[{','.join([content] * 9)}]"
    node = node_at("google.protobuf.Struct", json_format.Parse(f'{{"a": {content}}}', Struct()))
    reports = []
    with progress.watching(lambda *report: reports.append(report)):
        text = text_of(summary_line(node))
    assert text.startswith('{"a": [[[[1.0, 1.0') and "…" in text
    assert len(reports) < 200


@pytest.mark.parametrize("format", catalogue.formats(), ids=lambda format: format.name)
def test_the_bundled_formats_name_only_what_their_schemas_have(format):
    pool = bundled.schemas()[format.name].pool
    check_summaries(format, pool)
    for field, kind in format.keys.kinds.items():
        assert pool.FindFieldByName(field)
        assert "." not in kind or pool.FindEnumTypeByName(kind)


@pytest.mark.parametrize(
    ("key", "template", "cause"),
    [
        ("onnx.NodeProto", "{name", "the { at character 1 has no partner"),
        ("onnx.NodeProto", "<{name}", "a < is never closed"),
        ("onnx.NodeProto", "{name|eval}", "|eval is not a filter"),
        ("onnx.NodeProto", "{name|count}", "|count needs an argument"),
        ("onnx.NodeProto", "{name|names:ops}", "there is no table [names.ops]"),
        ("onnx.NodeProto", "{name:gzip}", ":gzip cannot be in a template's path"),
        ("onnx.NodeProto", "{name..a}", "cannot read the path"),
        ("onnx.NodeProto", "<{attribute[0].__class__}>", "onnx.AttributeProto has no field __class__"),
        ("onnx.Gone", "{name}", "this is not a message type or a field"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, key, template, cause):
    (tmp_path / "format.toml").write_text(f'version = 1\ntitle = ""\nroots = []\n[summaries]\n"{key}" = "{template}"')
    with pytest.raises(SchemaError, match=re.escape(f"format.toml: summaries.{key}: {cause}")):
        check_summaries(catalogue.Format(tmp_path, (), (), (), ()), bundled.schemas()["onnx"].pool)
