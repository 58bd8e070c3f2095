"""The generated samples, and what protoc says that they should give."""

import functools
import tarfile
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import FieldDescriptor

from protoloupe.schema.registry import Registry
from tests.support import oracle_pool


@functools.cache
def samples():
    with tarfile.open(Path(__file__).with_name("generated.tar.xz")) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


@functools.cache
def oracle():
    with tempfile.TemporaryDirectory() as folder:
        for name, data in samples().items():
            if name.startswith("protos/"):
                Path(folder, Path(name).name).write_bytes(data)
        return oracle_pool(Path(folder))


def expected(name):
    return descriptor_pb2.FileDescriptorProto.FromString(oracle().FindFileByName(name).serialized_pb)


def comparable(file):
    """Without what only some generators keep."""
    copy = descriptor_pb2.FileDescriptorProto.FromString(file.SerializeToString())
    copy.ClearField("dependency")
    messages, fields = list(copy.message_type), list(copy.extension)
    for message in messages:
        messages += message.nested_type
        fields += message.field
    for field in fields:
        field.ClearField("json_name")
    return copy


def load(folder, files):
    """A registry from a folder of these files, given by name and content."""
    for name, data in files.items():
        (folder / Path(name).name).write_bytes(data)
    return Registry.load([folder])


def load_samples(folder, *names):
    return load(folder, {name: samples()[name] for name in names})


def facts(messages, spell=str, *traits):
    """What reading and writing each field of these messages depends on, by its full name."""
    return {
        f"{message.full_name}.{spell(field.name)}": (*_field_facts(field), *(getattr(field, each) for each in traits))
        for message in messages
        for field in message.fields
    }


def _field_facts(field):
    oneof = field.containing_oneof
    inner = field.message_type
    return (
        field.number,
        field.type,
        field.is_repeated,
        field.is_required,
        oneof.name if oneof and not oneof.name.startswith("_") else None,
        field.default_value if field.has_default_value else None,
        [(value.name, value.number) for value in field.enum_type.values]
        if field.type == FieldDescriptor.TYPE_ENUM
        else None,
        [_field_facts(each) for each in inner.fields]
        if inner and inner.GetOptions().map_entry
        else inner and inner.full_name,
    )


def oracle_messages(*names):
    messages = [message for name in names for message in oracle().FindFileByName(name).message_types_by_name.values()]
    for message in messages:
        messages += [nested for nested in message.nested_types if not nested.GetOptions().map_entry]
    return messages
