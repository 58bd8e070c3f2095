"""The graph edits outside ONNX. Google's runtime must read the message that the same change to the text gives."""

import pytest

from protoloupe.analysis.models import edits
from protoloupe.analysis.models.loading import read_model
from protoloupe.cli.model import make_edit
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError
from protoloupe.schema.registry import Registry
from tests.analysis.models.nets import (
    CAFFE,
    CAFFE2,
    CLASSIFIER,
    CNTK,
    CORE_ML,
    GRAPH_DEF,
    MINDIR,
    MIR,
    PADDLE,
    PROGRAM,
    SAVED_MODEL,
    TORCH,
    XLA,
    Net,
    runtime_class,
)

REGISTRY = Registry()
FORGOTTEN = ("dim { size: 07 } dim { size: 1 }", "unknown_rank: true")
OLD_CAFFE = Net(
    CAFFE.type,
    """input: "x"
    layers { name: "drop" type: DROPOUT bottom: "x" top: "d" }
    layers { name: "relu" type: RELU bottom: "d" top: "y" }""",
)
ADDED = 'outputs { key: "relu" value { name: "relu:0" dtype: DT_FLOAT tensor_shape { unknown_rank: true } } } outputs'


def gone(*names, before='name: "'):
    return [text for name in names for text in (f'{before}{name}"', "GONE")]


def gone_uids(*uids):
    return gone(*uids, before='"uid" value { string_value: "')


def edited(tmp_path, net, line):
    (path := tmp_path / "net.pb").write_bytes(before := net.data)
    document = Document.open(path, Options(REGISTRY, type_name=net.type))
    model, (option, *words) = read_model(document.snapshot), line.split()
    try:
        if option == "connect":
            edits.connect(
                document, edits.node_named(model, words[0]), int(words[1]), edits.value_named(model, words[2])
            )
        elif option == "shape":
            edits.set_shape(document, edits.value_named(model, words[0]), words[1])
        else:
            make_edit(document, f"--{option}", words)
        result = runtime_class(net.type).FromString(document.snapshot.buffer.data.read())
        document.undo()
    finally:
        assert document.snapshot.buffer.data.read() == before
    return result


EDITS = [
    (CAFFE, "rename h größe", ['"h"', '"größe"']),
    (CAFFE, "dim x 0 8", ["[1, 4]", "[8, 4]"]),
    (CAFFE, "dim * 0 8", ["[1, 4]", "[8, 4]", "[1, 3,", "[8, 3,"]),
    (CAFFE, "shape x [2,3,5]", ["[1, 4]", "[2, 3, 5]"]),
    (CAFFE, "bypass relu", gone("relu")),
    (CAFFE, "bypass norm", [*gone("norm"), '"n"', '"h"']),
    (CAFFE, "bypass prob", gone("prob")),
    (CAFFE, "connect prob 0 x", ['bottom: "n"', 'bottom: "x"']),
    (OLD_CAFFE, "bypass drop", [*gone("drop"), '"d"', '"x"']),
    (CAFFE2, "rename x in", ['"x"', '"in"']),
    (CAFFE2, "add-output h", ['["y"]', '["y", "h"]']),
    (CAFFE2, "remove-output y", ['["y"]', "[]"]),
    (CAFFE2, "bypass prob", [*gone("prob"), '"s"', '"y"']),
    (CAFFE2, "prune", gone("spare")),
    (MINDIR, "rename g:shared s", ['"g:shared"', '"s"']),
    (MINDIR, "rename x in", ['"g:x"', '"in"']),
    (MINDIR, "dim g:x 0 ?", ["dims: [1, 2]", "dims: [-1, 2]"]),
    (MINDIR, "add-output g:w", ['"g:y" }\n    }', '"g:y" } output { name: "g:w" tensor { data_type: 1 dims: 2 } } }']),
    (MINDIR, "bypass relu", [*gone("relu"), '"g:a"', '"g:h"']),
    (MINDIR, "bypass call", [*gone("call"), '"g:y"', '"g:a"']),
    (MINDIR, "connect add 1 g:w", ['"f:p", "g:shared"', '"f:p", "g:w"']),
    (MINDIR, "prune", gone("g:idle")),
    (GRAPH_DEF, "rename halves parts", ["halves", "parts"]),
    (GRAPH_DEF, "rename halves:1 parts:1", ["halves", "parts"]),
    (GRAPH_DEF, "dim x 0 batch", ["size: 7", 'size: -1 name: "batch"', "size: 07", "size: -1"]),
    (GRAPH_DEF, "shape x [2]", ["dim { size: 7 } ", "", *FORGOTTEN]),
    (GRAPH_DEF, "bypass relu", [*gone("relu"), "relu:0", "halves:1", '"^halves"', '"^halves", "^ready"']),
    (GRAPH_DEF, "connect relu 0 x", ['"halves:1"', '"x"', *FORGOTTEN]),
    (GRAPH_DEF, "connect y 2 x", ["^halves", "^x"]),
    (GRAPH_DEF, "prune", gone("idle")),
    (SAVED_MODEL, "rename w kernel", ['"w"', '"kernel"', "@w", "@kernel", "003w:0", "010kernel:0"]),
    (SAVED_MODEL, "rename x:0 in:0", ['"x"', '"in"', "x:0", "in:0"]),
    (SAVED_MODEL, "dim x 0 3", ["size: 7", "size: 3", "size: 07", "size: -1"]),
    (SAVED_MODEL, "add-output relu", ["outputs", ADDED]),
    (SAVED_MODEL, "remove-output y", gone("y:0")),
    (CORE_ML, "rename y out", ['"y"', '"out"']),
    (CORE_ML, "dim x 0 5", ["shape: [2]", "shape: [5]"]),
    (CORE_ML, "shape picture [3,32,64]", ["width: 8 height: 6", "width: 64 height: 32"]),
    (CORE_ML, "shape y [1]", ["DOUBLE", "DOUBLE shape: 1"]),
    (CORE_ML, "add-output h", ["DOUBLE", 'DOUBLE } } } output { name: "h" type { multiArrayType { dataType: DOUBLE']),
    (CORE_ML, "bypass prob", [*gone("prob"), '"a"', '"y"']),
    (CORE_ML, "prune", gone("spare")),
    (CLASSIFIER, "rename label kind", ['"label"', '"kind"']),
    (CLASSIFIER, "bypass prob", [*gone("prob"), '"scores"', '"a"']),
    (PROGRAM, "rename in pixels", ['"in"', '"pixels"']),
    (PROGRAM, "bypass a", [*gone("leaky_relu", before='type: "'), '"a"', '"in"']),
    (PROGRAM, "remove-output out", ['output { name: "out" }', "", 'outputs: "out"', ""]),
    (
        PROGRAM.changed('outputs { name: "a"', 'outputs { name: "a" type { tensorType { dataType: FLOAT16 } }'),
        "add-output a",
        [
            *('outputs: "out"', 'outputs: ["out", "a"]', 'output { name: "out" }'),
            'output { name: "out" } output { name: "a" type { multiArrayType { dataType: FLOAT16 } } }',
        ],
    ),
    (PROGRAM, "prune", gone("unused")),
    (PADDLE, "rename x image", ['"x"', '"image"']),
    (PADDLE, "dim x 0 4", ["[-1, 3]", "[4, 3]"]),
    (PADDLE, "bypass blocks[0].ops[1]", [*gone("conv2d", before='"'), 'arguments: "h"', 'arguments: "x"']),
    (
        PADDLE,
        "bypass blocks[0].ops[2]",
        [
            *gone("dropout", before='"'),
            '"d" } outputs { parameter: "Out" arguments: "d"',
            '"h" } outputs { parameter: "Out" arguments: "d"',
        ],
    ),
    (XLA, "rename t squashed", ['"t"', '"squashed"']),
    (MIR, "rename 2 top", ['"2"', '"top"']),
    (MIR, "rename height size", ['"height"', '"size"']),
    (MIR, "bypass 1", [*gone("a.ExpVertex", before='"'), '"1"', '"0"']),
    (MIR, "connect height 1 1", ['values { id: "0"', 'values { id: "1"']),
    (CNTK, "rename Tanh4_Output_0 first", ["Tanh4", "first"]),
    (CNTK, "rename Times5_Output_0 inner", ["Times5", "inner"]),
    (CNTK, "rename W kernel", ['"W"', '"kernel"']),
    (CNTK, "bypass Tanh4", [*gone_uids("Tanh4"), "Tanh4_Output_0", "Input1"]),
    (CNTK, "bypass dense", [*gone_uids("Block6", "Times5", "Placeholder3"), "Block6_", "Tanh4_"]),
    (CNTK, "bypass Softmax9", [*gone_uids("Softmax9"), "Softmax9", "ReLU8"]),
    (CNTK, "connect dense 1 pixels", ["Tanh4_Output_0", "Input1"]),
    (CNTK, "prune", gone_uids("Exp7")),
]


@pytest.mark.parametrize(("net", "line", "changes"), EDITS, ids=[f"{net.type} {line}" for net, line, _ in EDITS])
def test_an_edit_changes_what_it_should_and_no_more(tmp_path, net, line, changes):
    assert edited(tmp_path, net, line) == net.changed(*changes).message


BRANCHING = CLASSIFIER.changed(
    "activation { ReLU {} }",
    """branch { ifBranch { layers { name: "yes" input: "x" output: "b" copy {} } }
       elseBranch { layers { name: "no" input: "x" output: "b" copy {} } } }""",
    'input: "a"',
    'input: "b"',
)


def test_both_branches_that_write_a_name_are_needed(tmp_path):
    assert edited(tmp_path, BRANCHING, "prune") == BRANCHING.message
    assert edited(tmp_path, BRANCHING, "rename b c") == BRANCHING.changed('"b"', '"c"').message


REFUSALS = [
    (CAFFE, "rename h n", "taken"),
    (CAFFE, "dim x 0 batch", "is a number"),
    (CAFFE, "shape old [1,2]", "always has 4"),
    (CAFFE, "add-output h", "no list of outputs"),
    (CAFFE, "prune", "all layers are needed"),
    (CAFFE, "bypass in", "no first input"),
    (CAFFE2, "bypass copy", 'writes "h" again'),
    (CAFFE2, "dim x 0 1", "does not state"),
    (CAFFE2.changed('input: "s"', 'input: "x"'), "bypass prob", "cannot take its name"),
    (MINDIR, "rename g:h f:r", "taken"),
    (MINDIR, "dim x 0 batch", "no symbols"),
    (GRAPH_DEF, "rename x a:b", "not a name"),
    (GRAPH_DEF, "add-output relu", "no signature"),
    (GRAPH_DEF, "bypass halves", "also makes"),
    (GRAPH_DEF, "connect relu 0 y", "cycle"),
    (GRAPH_DEF, "connect halves 1 idle", "is int32"),
    (GRAPH_DEF, "connect relu 0 ready", "no tensor"),
    (SAVED_MODEL, "add-output halves:1", "must state the type"),
    (SAVED_MODEL.changed("003w:0", "006relu:0"), "bypass relu", "collection_def"),
    (CORE_ML, "dim picture 0 1", "follows from its type"),
    (CLASSIFIER, "remove-output label", "predicts"),
    (BRANCHING, "bypass yes", "another branch"),
    (PROGRAM, "add-output a", "no array of numbers"),
    (PROGRAM, "rename in a.b", "not a name"),
    (CNTK, "connect dense 0 pixels", "themselves"),
    (CNTK, "connect ReLU8 0 Times5_Output_0", "fixed"),
    (CNTK, "bypass Times5", "whole block"),
    (CNTK, "dim pixels 0 1", "fixes the shapes"),
    (PADDLE, "rename w kernel", "file of parameters"),
    (XLA, "rename t p", "taken"),
    (XLA, "bypass t", "compiled again"),
    (MIR, "add-output 1", "no list of outputs"),
    (TORCH, "rename fc dense", "source of its modules"),
]


@pytest.mark.parametrize(("net", "line", "reason"), REFUSALS, ids=[f"{net.type} {line}" for net, line, _ in REFUSALS])
def test_a_refusal_says_why_and_changes_nothing(tmp_path, net, line, reason):
    with pytest.raises(EditError, match=reason):
        edited(tmp_path, net, line)
