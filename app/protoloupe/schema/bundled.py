"""The schemas that come with Protoloupe, read from precompiled descriptor sets so that no start runs protoc."""

import functools
from collections.abc import Callable, Sequence
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe.schema import catalogue
from protoloupe.schema.descriptors import imports_first
from protoloupe.schema.model import Schema, SchemaContents

DESCRIPTOR_SET_NAME: Final = "descriptors.binpb"


def make_schema(name: str, imports: Sequence[str], read_set: Callable[[str], bytes]) -> Schema:
    """A format's schema, to be built on first use. `read_set` gives a format's descriptor set, by its name."""

    def build() -> SchemaContents:
        own, *borrowed = (FileDescriptorSet.FromString(read_set(each)).file for each in (name, *imports))
        return _assemble(own, [file for files in borrowed for file in files])

    return WELL_KNOWN if name == WELL_KNOWN.name else Schema(name, None, build)


@functools.cache
def schemas() -> dict[str, Schema]:
    """By format name, in catalogue order. Every registry shares them, so a type keeps its identity on a reload."""
    return {each.name: make_schema(each.name, each.imports, _read_set) for each in catalogue.formats()}


def _read_set(name: str) -> bytes:
    return (catalogue.folder() / name / DESCRIPTOR_SET_NAME).read_bytes()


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


def _assemble(own: Sequence[FileDescriptorProto], borrowed: Sequence[FileDescriptorProto]) -> SchemaContents:
    known = {file.name: file for file in (*borrowed, *own)}

    def find(name: str) -> FileDescriptorProto:
        return known[name] if name in known else _well_known_files()[name]

    names = imports_first((file.name for file in own), lambda name: find(name).dependency)
    pool = DescriptorPool()
    for name in names:
        pool.AddSerializedFile(find(name).SerializeToString())
    return SchemaContents(pool, tuple(own), {name: find(name) for name in names})


WELL_KNOWN: Final = Schema("protobuf", None, lambda: _assemble(list(_well_known_files().values()), ()))
