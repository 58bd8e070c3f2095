"""What one source yields, before its imports and type names are checked."""

from dataclasses import dataclass, field

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protoloupe.schema.file_stamps import Stamps
from protoloupe.schema.model import SchemaProblem


@dataclass
class UnlinkedFiles:
    """The file descriptors from one source, before their imports and type names are resolved."""

    files: dict[str, FileDescriptorProto] = field(default_factory=dict)
    library_names: set[str] = field(default_factory=set)  # files that are here only because others import them
    checked_names: set[str] = field(default_factory=set)  # files whose every reference protoc has resolved
    paths: dict[str, str] = field(default_factory=dict)  # where each file's text lies, for problems
    problems: list[SchemaProblem] = field(default_factory=list)
    stamps: Stamps = field(default_factory=dict)
