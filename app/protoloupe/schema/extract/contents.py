"""What an extracted file holds, and the syntax of one that does not state it."""

from google.protobuf.descriptor_pb2 import EDITION_2023, DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from protoloupe.schema.descriptors import definitions, references


def messages_of(file: FileDescriptorProto) -> list[DescriptorProto]:
    return [each.proto for each in definitions(file, ("message",))]


def fields_of(file: FileDescriptorProto) -> list[FieldDescriptorProto]:
    return [each.proto for each in definitions(file, ("field", "extension"))]


def defined_types(file: FileDescriptorProto) -> set[str]:
    return {each.full_name for each in definitions(file, ("message", "enum"))}


def used_types(file: FileDescriptorProto) -> set[str]:
    return {getattr(each.proto, attribute).lstrip(".") for each, attribute in references(file)}


def needs_proto2(file: FileDescriptorProto) -> bool:
    """Whether the file holds something that proto3 cannot say."""
    return (
        any(message.extension_range for message in messages_of(file))
        or any(enum.proto.value and enum.proto.value[0].number for enum in definitions(file, ("enum",)))
        or any(
            field.label == field.LABEL_REQUIRED or field.type == field.TYPE_GROUP or field.HasField("default_value")
            for field in fields_of(file)
        )
    )


def guess_syntax(file: FileDescriptorProto) -> None:
    """Take the syntax that the definitions call for, and proto3 where several would do."""
    if any(each.proto.options.HasField("features") for each in definitions(file, ("field", "enum"))):
        file.syntax, file.edition = "editions", EDITION_2023
    elif not needs_proto2(file):
        file.syntax = "proto3"
