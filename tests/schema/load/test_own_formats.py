"""Formats that the user installs or names: they work as bundled ones do, and a mistake is named."""

import numpy as np
import pytest
from google.protobuf.message_factory import GetMessageClass

from protoloupe.analysis.format_check import check_format, withdraw_broken_formats
from protoloupe.analysis.tensors.tensor import open_tensor
from protoloupe.document.document import Document, Options
from protoloupe.schema import bundled, catalogue
from protoloupe.schema.registry import Registry
from protoloupe.storage.folders import user_folder
from protoloupe.storage.rope import Rope
from protoloupe.tree.references import references_from
from protoloupe.tree.summaries.templates import templates_for
from tests.schema.trees import write

PROTO = """package lab;
message Run { string title = 1; int64 started = 2; repeated Scan scans = 3; repeated string probes = 4; }
message Scan { repeated int32 dims = 1; repeated float values = 2; int32 probe = 3; }
"""
HEAD = 'version = 1\ntitle = "Lab run"\nroots = ["lab.Run"]\nfile_patterns = ["*.LabRun"]\n'
TABLES = """
[summaries]
"lab.Scan" = "scan {dims}"
[[tensor]]
message = "lab.Scan"
shape = ["dims"]
data = ["values"]
[[reference]]
within = "lab.Run"
to = "probes"
fields = ["lab.Scan.probe"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("formats") / "lab", {"lab.proto": PROTO})


@pytest.fixture(params=["installed", "named"])
def load(request, folder):
    installed = user_folder("config") / "formats" / "lab"

    def load(text):
        (folder / "format.toml").write_text(text)
        return Registry.load([folder] if request.param == "named" else [])

    if request.param == "installed":
        installed.parent.mkdir(parents=True)
        installed.symlink_to(folder)
    yield load
    for each in (folder, installed):
        catalogue.set_own(each, None)


def test_a_format_is_detected_and_its_tables_apply(load):
    assert not templates_for("lab.Scan")
    registry = load(HEAD + TABLES)
    assert not [*registry.problems, *withdraw_broken_formats(registry)]
    run = GetMessageClass(registry.find_message("Run"))
    little = Rope(run(title="a", started=5).SerializeToString())
    assert Document(little, Options(registry), "x.labrun").message_type.full_name == "lab.Run"
    data = run(title="Monday", started=1700000000, scans=[{"dims": [2, 2], "values": range(4), "probe": 1}] * 2)
    document = Document(Rope(data.SerializeToString()), Options(registry), "x.labrun")
    tensor = open_tensor(document.node("scans[0]"))
    assert np.array_equal(tensor.read(0, 4).reshape(tensor.shape), [[0, 1], [2, 3]])
    assert templates_for("lab.Scan")
    assert [each.to for each in references_from("lab.Scan.probe")] == ["probes"]

    (registry.formats[0].folder / "format.toml").write_text(HEAD)
    assert registry.is_stale()
    load(HEAD)
    assert not templates_for("lab.Scan")


@pytest.mark.parametrize("load", ["installed"], indirect=True)
def test_an_installed_format_does_not_claim_any_small_message(load):
    assert Document(Rope(b"\x0a\x01a\x10\x05"), Options(load(HEAD)), "x.bin").message_type is None


@pytest.mark.parametrize("load", ["installed"], indirect=True)
def test_a_mistake_is_named_with_its_file_and_key(load):
    mistakes = {
        HEAD.replace("version = 1", "version = 2"): "version must be 1",
        HEAD.replace("lab.Run", "lab.Walk"): "roots names lab.Walk",
        HEAD + TABLES.replace("{dims}", "{size}"): "summaries.lab.Scan: lab.Scan has no field size",
        HEAD + TABLES.replace('["values"]', '["numbers"]'): "tensor[0].data: lab.Scan has no field numbers",
        HEAD + TABLES.replace('"probes"', '"probes["'): "reference[0].to: ",
        HEAD + '[kinds]\n"lab.Run.started" = "time"': "kinds.lab.Run.started: time is not",
        HEAD + '[embedded]\n"lab.Run.title" = "lab.Scan"': "embedded.lab.Run.title: this is not a bytes field",
        HEAD + '[model]\nadapter = "os"\nmain = {}': "model.adapter: it must be one of",
    }
    for text, expected in mistakes.items():
        registry = load(text)
        [problem] = [*registry.problems, *withdraw_broken_formats(registry)]
        assert f"lab/format.toml: {expected}" in str(problem)
        assert not catalogue.formats_defining("lab.Scan")


def test_the_bundled_formats_pass_the_same_check():
    for format in catalogue.formats():
        check_format(format, bundled.schemas()[format.name].pool, Registry())
