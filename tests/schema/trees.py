"""Builds trees of .proto files, and compiles them with protoc alone, as the oracle."""

import subprocess
import sys

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.schema import standard_imports


def write(folder, files):
    """Each text gets a proto3 header on its first line, unless it has one."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, str):
            text = (text if "syntax =" in text or "edition =" in text else f'syntax = "proto3"; {text}').encode()
        path.write_bytes(text)
    return folder


def protoc(folder, *arguments):
    common = standard_imports.paths()["google/api/http.proto"].removesuffix("google/api/http.proto")
    out = folder / "oracle.binpb"
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{common}", "--retain_options", f"-o{out}"]
    subprocess.run([*command, *arguments], cwd=folder, check=True)
    return FileDescriptorSet.FromString(out.read_bytes())


def field_types(message):
    return {
        field.name: (field.message_type or field.enum_type).full_name
        if field.message_type or field.enum_type
        else field.type
        for field in message.fields
    }


def problems(registry, folder):
    return [str(problem).removeprefix(f"{folder}/") for problem in registry.problems]
