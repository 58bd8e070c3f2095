"""The schemas that come with Protoloupe, read from precompiled descriptor sets so that no start runs protoc."""

import functools
from collections.abc import Iterable, Sequence
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe.schema import catalogue
from protoloupe.schema.catalogue import Format
from protoloupe.schema.descriptors import imports_first
from protoloupe.schema.model import Contents, Schema

DESCRIPTOR_SET_NAME: Final = "descriptors.binpb"
WELL_KNOWN_FORMAT: Final = Format(
    name="protobuf",
    title="Protocol Buffers descriptors",
    roots=("google.protobuf.FileDescriptorSet",),
    file_patterns=("*.desc", "*.protoset", "*.binpb", "*.dsc", "*.fds"),
    origin="protocolbuffers/protobuf",
    licence="BSD-3-Clause",
)


def _make_schemas() -> dict[Format, Schema]:
    made = {each: Schema(each.name, None, functools.partial(_build_format, each)) for each in catalogue.formats()}
    made[WELL_KNOWN_FORMAT] = Schema(WELL_KNOWN_FORMAT.name, None, _build_well_known)
    return made


@functools.cache
def _well_known_files() -> dict[str, FileDescriptorProto]:
    from google.protobuf import (
        any_pb2,
        api_pb2,
        descriptor_pb2,
        duration_pb2,
        empty_pb2,
        field_mask_pb2,
        source_context_pb2,
        struct_pb2,
        timestamp_pb2,
        type_pb2,
        wrappers_pb2,
    )
    from google.protobuf.compiler import plugin_pb2

    modules = (
        descriptor_pb2, any_pb2, api_pb2, duration_pb2, empty_pb2, field_mask_pb2, source_context_pb2, struct_pb2,
        timestamp_pb2, type_pb2, wrappers_pb2, plugin_pb2,
    )  # fmt: skip
    return {each.DESCRIPTOR.name: FileDescriptorProto.FromString(each.DESCRIPTOR.serialized_pb) for each in modules}


def _build_well_known() -> Contents:
    return _assemble(list(_well_known_files().values()), ())


def _build_format(format: Format) -> Contents:
    data = (catalogue.folder() / format.name / DESCRIPTOR_SET_NAME).read_bytes()
    others = (schema for other, schema in SCHEMAS.items() if other.name in format.imports)
    borrowed = (file for schema in others for file in schema.all_files.values())
    return _assemble(FileDescriptorSet.FromString(data).file, borrowed)


def _assemble(own: Sequence[FileDescriptorProto], borrowed: Iterable[FileDescriptorProto]) -> Contents:
    known = {file.name: file for file in (*borrowed, *own)}

    def find(name: str) -> FileDescriptorProto:
        return known[name] if name in known else _well_known_files()[name]

    names = imports_first((file.name for file in own), lambda name: find(name).dependency)
    pool = DescriptorPool()
    for name in names:
        pool.AddSerializedFile(find(name).SerializeToString())
    return Contents(pool, tuple(own), {name: find(name) for name in names})


# In catalogue order, the well-known types last. Every registry shares them, so a type keeps its identity on a reload.
SCHEMAS: Final = _make_schemas()
