"""Kubernetes' envelope, the headers of CRX and update payloads, compressed packets, and warnings on signatures."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path
from random import Random

import cramjam
import pytest

from tests.support import bundled_message

UNKNOWN = "k8s.io.apimachinery.pkg.runtime.Unknown"
MANIFEST = "chromeos_update_engine.DeltaArchiveManifest"
LONG = "n" * 300


def wire(type_name, text):
    return bundled_message(type_name, text).SerializeToString()


def kubernetes(api_version, kind, name="web"):
    envelope = bundled_message(UNKNOWN, f'typeMeta {{ apiVersion: "{api_version}" kind: "{kind}" }}')
    envelope.raw = wire("k8s.io.api.core.v1.Pod", f'metadata {{ name: "{name}" }}')
    envelope.contentEncoding = envelope.contentType = ""
    return b"k8s\0" + envelope.SerializeToString()


def payload(name="boot", version=2):
    manifest = wire(MANIFEST, f'partitions {{ partition_name: "{name}" }}')
    signature_size = struct.pack(">I", 3) if version == 2 else b""
    return b"CrAU" + struct.pack(">QQ", version, len(manifest)) + signature_size + manifest + b"sig, then blobs"


def extension(key="key"):
    header = wire("crx_file.CrxFileHeader", f'sha256_with_rsa {{ public_key: "{key}" }}')
    return b"Cr24" + struct.pack("<II", 3, len(header)) + header + b"PK\3\4 and so on"


def archive(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return data.getvalue()


def identified(cli, *arguments):
    found = json.loads(cli("identify", *arguments, "--json").out)
    return found["layers"], found["type"]


@pytest.mark.parametrize(
    ("api_version", "kind", "type_name"),
    [
        ("v1", "Pod", "k8s.io.api.core.v1.Pod"),
        ("apps/v1", "StatefulSet", "k8s.io.api.apps.v1.StatefulSet"),
        ("rbac.authorization.k8s.io/v1", "Role", "k8s.io.api.rbac.v1.Role"),
        ("coordination.k8s.io/v1", "Lease", "k8s.io.api.coordination.v1.Lease"),
    ],
)
def test_the_envelope_names_the_type_and_is_written_back(cli, api_version, kind, type_name):
    data = kubernetes(api_version, kind)
    assert identified(cli, data) == (["k8s"], type_name)
    assert cli("set", data, "metadata.name", LONG, "-o", "out") == (0, "", "")
    assert Path("out").read_bytes() == kubernetes(api_version, kind, LONG)
    text = b'metadata { name: "web" }'
    assert cli("convert", text, "-t", type_name, "--to", "binary", "--wrap", "k8s", "-o", "new").status == 0
    assert Path("new").read_bytes() == data


def test_a_kind_that_is_not_bundled_is_raw_until_its_schema_is_given(cli):
    data = kubernetes("policy/v1", "Eviction")
    assert identified(cli, data) == (["k8s"], None)
    assert cli("get", data, "1.1").out == "web\n"
    Path("a.proto").write_text('syntax = "proto3"; package k8s.io.api.policy.v1; message Eviction { bytes m = 1; }')
    assert identified(cli, data, "-s", "a.proto") == (["k8s"], "k8s.io.api.policy.v1.Eviction")


@pytest.mark.parametrize(
    ("make", "path", "value", "layer"),
    [
        (payload, "partitions[0].partition_name", LONG, "ota"),
        (lambda *name: payload(*name, version=1), "partitions[0].partition_name", LONG, "ota"),
        (extension, "sha256_with_rsa[0].public_key", LONG.encode().hex(), "crx"),
    ],
    ids=["ota", "ota 1", "crx"],
)
def test_a_header_takes_its_new_length_and_warns_of_its_signature(cli, make, path, value, layer):
    assert identified(cli, make())[0] == [layer]
    status, _, warning = cli("set", make(), path, value, "-o", "out")
    assert status == 0 and "breaks" in warning and "signature" in warning
    assert Path("out").read_bytes() == make(LONG)


@pytest.mark.parametrize("data", [kubernetes("v1", "Pod", LONG), payload(LONG), extension(LONG)], ids=range(3))
def test_a_cut_off_file_is_damaged_and_never_crashes(cli, data):
    assert "cut off" in cli("check", data[:200]).out
    for size in (5, 9, 12, 13, 24):
        assert cli("check", data[:size]).status != 0


def test_an_archive_opens_at_its_main_member_and_warns_only_if_signed(cli):
    table = wire("aapt.pb.ResourceTable", 'package { package_id { id: 127 } package_name: "org.app" }')
    members = {"BundleConfig.pb": b"\n\x07\x12\x051.0.0", "a/resources.pb": table, "base/resources.pb": table}
    edit = ("package[0].package_name", "org.other", "-o", "out")
    assert cli("set", archive(members), *edit) == (0, "", "")
    assert b"other" in zipfile.ZipFile("out").read("base/resources.pb")
    assert "signed again" in cli("set", archive(members | {"META-INF/KEY.SF": "text"}), *edit).err
    update = archive({"care_map.pb": b"\n\x03\n\x01a", "payload.bin": payload()})
    assert identified(cli, update) == (["zip", "ota"], MANIFEST)


def test_a_side_file_does_not_displace_the_model_in_an_archive(cli):
    model = wire("onnx.ModelProto", 'ir_version: 9 graph { node { op_type: "Relu" } }')
    assert identified(cli, archive({"config.pbtxt": 'name: "a"', "1/model.onnx": model}))[1] == "onnx.ModelProto"


@pytest.mark.parametrize(
    ("data", "word"),
    [
        (b"k8s:enc:aescbc:v1:key1:" + Random(0).randbytes(48), "encrypted"),
        (b"Cr24\2\0\0\0" + bytes(20), "CRX2"),
        (b"\xd0\x17\xf6\x71\x09\0\0\0" + bytes(20), "Steam"),
        (b"\0\0\6\x08\1\x1a\2\x08\1" + bytes(40) + bytes.fromhex("57fb808b247547db"), "LevelDB"),
        (archive({"Data/a.pb": b"\n\1a", "Index/Document.iwa": b"\0\x16\0\0\x14\x4c" + b"x" * 20}), "iWork"),
    ],
    ids=range(5),
)
def test_what_is_not_read_is_named(cli, data, word):
    said = cli("check", data).out
    assert word in said and "damage" not in said


@pytest.mark.parametrize(
    ("field", "pack", "unpack"),
    [
        ("compressed_packets", zlib.compress, zlib.decompress),
        ("zstd_compressed_packets", cramjam.zstd.compress, cramjam.zstd.decompress),
    ],
)
def test_compressed_packets_are_read_searched_and_edited(cli, field, pack, unpack):
    def packets(name):
        return wire("perfetto.protos.Trace", f'packet {{ timestamp: 5 track_event {{ name: "{name}" }} }}' * 9)

    trace = bundled_message("perfetto.protos.Trace", "packet {}")
    setattr(trace.packet[0], field, bytes(pack(packets("draw" * 9))))
    data, path = trace.SerializeToString(), f"packet[0].{field}.packet[*].track_event.name"
    assert cli("find", data, "drawdrawdraw").out.startswith(path.replace("*", "0"))
    assert cli("set", data, path, "paint", "-o", "out") == (0, "", "")
    trace.ParseFromString(Path("out").read_bytes())
    assert bytes(unpack(getattr(trace.packet[0], field))) == packets("paint")
    setattr(trace.packet[0], field, b"no")
    assert cli("get", trace.SerializeToString(), f"packet[0].{field}", "-t", "Trace").out == "6e6f\n"
