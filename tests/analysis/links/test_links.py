import pytest
from google.protobuf import descriptor_pb2, message_factory
from onnx import TensorProto, helper

from protoloupe.analysis.links import links_within, uses_of
from protoloupe.schema import bundled, catalogue
from tests.analysis.links.building import PROFILE, branching_model, opened, profile


def texts(document, path):
    return [link.text for link in links_within(document.node(path))]


def places(document, path, find=links_within):
    return [link.target and link.target.path for link in find(document.node(path))]


def made(format, name, **fields):
    descriptor = bundled.schemas()[format].pool.FindMessageTypeByName(name)
    return opened(message_factory.GetMessageClass(descriptor)(**fields), name)


def test_an_index_and_an_id_lead_to_what_they_stand_for():
    document = opened(profile(), PROFILE)
    assert texts(document, "function[1].name") == ['→ "work"']
    assert places(document, "function[1].name") == ["string_table[2]"]
    assert places(document, "location[0].line[0].function_id") == ["function[1]"]  # its id is 70
    assert places(document, "sample[0].location_id") == ["location[1]", "location[0]"]
    assert texts(document, "sample[0].location_id[0]") == ["→ #2 main line 5"]


def test_zero_names_nothing_and_a_missing_element_is_said_to_be_missing():
    message = profile()
    message.function[0].filename, message.location[0].mapping_id = -1, 9
    document = opened(message, PROFILE)
    assert texts(document, "function[0].system_name") == texts(document, "function[0].start_line") == []
    assert texts(document, "function[0].filename") == ["string_table has no [-1]"]
    assert texts(document, "location[0].mapping_id") == ["mapping has no id 9"]


def test_the_uses_of_an_element_are_those_that_googles_runtime_finds():
    message = profile()
    for at in range(200):
        message.sample.add(location_id=[at % 7, 2, at % 3], label=[{"key": at % 4}])
    document = opened(message, PROFILE)
    samples = list(enumerate(message.sample))
    frames = [
        f"sample[{at}].location_id[{i}]" for at, each in samples for i, id in enumerate(each.location_id) if id == 1
    ]
    assert places(document, "location[0]", uses_of) == places(document, "location[0].id", uses_of) == frames
    labels = [f"sample[{at}].label[0].key" for at, each in samples if each.label and each.label[0].key == 2]
    assert places(document, "function[1].name", uses_of) == [*labels, "function[1].name"]


def test_references_are_found_in_modules_of_any_depth():
    parameter = {"name": "w", "tensor_id": 1}
    inner = {"submodules": [{"submodules": [{"parameters": [{"tensor_id": 0}, parameter, {}]}]}]}
    document = made("torch", "torch.ModelDef", main_module=inner, tensors=[{"dims": [1]}, {"dims": [2, 3]}])
    stem = "main_module.submodules[0].submodules[0].parameters"
    assert places(document, f"{stem}[1].tensor_id") == ["tensors[1]"]
    assert places(document, "tensors[0]", uses_of) == [f"{stem}[0].tensor_id"]


def test_values_may_take_turns_and_each_layer_has_its_own_lists():
    layer = {
        "name": "a",
        "version": 2,
        "keys": ["k", "l"],
        "values": [{"int_value": 4}],
        "features": [{"tags": [1, 0]}],
    }
    document = made("mvt", "vector_tile.Tile", layers=[layer, layer])
    assert places(document, "layers[1].features[0].tags") == ["layers[1].keys[1]", "layers[1].values[0]"]
    assert places(document, "layers[1].keys[0]", uses_of) == []
    assert places(document, "layers[1].values[0]", uses_of) == ["layers[1].features[0].tags[1]"]


def test_a_name_leads_to_the_element_that_has_it():
    files = [{"name": "a.proto", "dependency": ['b".proto', "c.proto"]}, {"name": 'b".proto'}]
    document = opened(descriptor_pb2.FileDescriptorSet(file=files), "google.protobuf.FileDescriptorSet")
    assert places(document, "file[0].dependency") == ["file[1]", None]
    assert places(document, "file[1]", uses_of) == ["file[0].dependency[0]"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("graph.node[0].input[0]", ["graph input float32[2]"]),
        ("graph.node[0].input[1]", ["weight float32[2]"]),
        ("graph.node[0].output[0]", ["to Relu left", "to Neg right"]),
        ("graph.node[1].input[0]", ["from Add sum"]),
        ("graph.node[1].output[0]", ["graph output float32[2]"]),
        ("graph.node[1]", ["from Add sum", "graph output float32[2]"]),
        ("graph.node[1].op_type", []),
        ("graph.initializer[0].name", ["to Add sum"]),
        ("graph.output[0].name", ["from Relu left"]),
    ],
)
def test_a_models_name_leads_to_its_producer_its_consumers_or_its_weight(path, expected):
    assert texts(opened(branching_model(), "onnx.ModelProto"), path) == expected


def test_a_name_in_a_sub_graph_leads_out_of_it_and_a_dangling_one_nowhere():
    model = branching_model()
    result = helper.make_tensor_value_info("t", TensorProto.FLOAT, [2])
    branch = helper.make_graph([helper.make_node("Add", ["s", "gone"], ["t"])], "then", [], [result])
    model.graph.node.append(helper.make_node("If", ["x"], ["z"], then_branch=branch))
    document, inner = opened(model, "onnx.ModelProto"), "graph.node[3].attribute[0].g.node[0]"
    assert places(document, f"{inner}.input") == ["graph.node[0]", None]
    assert places(document, "graph.node[1].input[0]", uses_of) == ["graph.node[1]", "graph.node[2]", inner]


@pytest.mark.parametrize("format", catalogue.formats(), ids=lambda format: format.name)
def test_the_bundled_references_name_only_what_their_schemas_have(format):
    pool = bundled.schemas()[format.name].pool
    for reference in format.keys.reference:
        message = pool.FindMessageTypeByName(reference.within)
        for name in reference.to.split("."):
            field = message.fields_by_name[name]
            message = field.message_type
        assert field.is_repeated and (not reference.key or reference.key in message.fields_by_name)
        assert not any(pool.FindFieldByName(name).message_type for name in reference.fields)
        assert 0 <= reference.first < reference.every
