"""What tests share: schemas compiled by protoc alone, Google's runtime as the oracle, and the outside corpus."""

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc_tools
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from protoloupe.schema.registry import Registry

PROJECT = Path(__file__).parent.parent
SHARED = PROJECT.parent / "shared"
KITCHEN_PROTOS = PROJECT / "tests" / "protos"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside corpus is not beside the project")


def corpus():
    """The manifest's entries; none where the corpus is absent."""
    manifest = SHARED / "corpus" / "manifest.json"
    entries = json.loads(manifest.read_text("utf-8")) if manifest.exists() else []
    for entry in entries:
        if entry["file"].startswith("perfetto/"):  # the manifest is older than this format's schema
            entry["type"] = "perfetto.protos.Trace"
    return entries


def wild():
    """Likewise for the files of further formats."""
    manifest = SHARED / "wild" / "manifest.json"
    return json.loads(manifest.read_text("utf-8")) if manifest.exists() else []


@functools.cache
def oracle_pool(folder=KITCHEN_PROTOS):
    """Every .proto file of a folder, in a pool built without Protoloupe."""
    well_known = Path(grpc_tools.__file__).parent / "_proto"
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "set.binpb")
        names = sorted(path.name for path in folder.glob("*.proto"))
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{well_known}", "--include_imports", f"-o{out}"]
        subprocess.run([*command, *names], cwd=folder, check=True)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file:
            pool.Add(file)
    return pool


def oracle_class(name, folder=KITCHEN_PROTOS):
    return message_factory.GetMessageClass(oracle_pool(folder).FindMessageTypeByName(name))


def bundled_message(type_name, text):
    """A message of a bundled type, which Google's runtime reads from text format."""
    return text_format.Parse(text, message_factory.GetMessageClass(Registry().lookup(type_name))())
