"""Gives schemas back out: as .proto text, as a descriptor set, or as .proto files under a folder.

File names in descriptors are data. Each is made into a plain relative path, the same on every system, and the
imports that name it follow.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from protoloupe import progress
from protoloupe.errors import FileError, SchemaError
from protoloupe.schema import standard_imports
from protoloupe.schema.descriptors import imports_first, imports_of, set_imports
from protoloupe.schema.emit.printer import ProtoPrinter
from protoloupe.schema.model import Schema
from protoloupe.schema.registry import Registry

_NOT_IN_PATHS: Final = re.compile(r'[\x00-\x1f\x7f<>:"|?*]|[. ]$')
_WINDOWS_DEVICE: Final = re.compile(
    r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)", re.IGNORECASE
)


class _Chosen(NamedTuple):
    schema: Schema
    name: str  # in its schema
    renamed: FileDescriptorProto
    is_asked_for: bool  # and not here only as an import that comes from elsewhere


class Export:
    """The schema files chosen for export, in each form that they can be written in.

    With no type, all the user's schemas. With a user's type, the file that defines it and what that imports.
    With a bundled type, the whole of its schema.
    """

    def __init__(self, registry: Registry, type_name: str | None = None) -> None:
        self._chosen: dict[str, _Chosen] = {}  # by new name in lower case, as some systems ignore case
        for schema, names in _choose(registry, type_name):
            self._add(schema, names)

    def text(self) -> str:
        """Several files follow one another, each under a comment with its name."""
        texts = dict(self._texts([each for each in self._chosen.values() if each.is_asked_for]))
        if len(texts) == 1:
            return texts.popitem()[1]
        return "\n".join(f"// ---- {name} ----\n\n{text}" for name, text in texts.items())

    def descriptor_set(self, with_comments: bool = False) -> bytes:
        """With all imports, each file after its own."""
        whole = FileDescriptorSet(file=[each.renamed for each in self._chosen.values()])
        for file in () if with_comments else whole.file:
            file.ClearField("source_code_info")
        return whole.SerializeToString()

    def write_files(self, folder: Path) -> list[Path]:
        """Write all that protoc needs to compile the files with `folder` as the only import root."""
        needed = [
            each for each in self._chosen.values() if each.is_asked_for or not standard_imports.is_well_known(each.name)
        ]
        texts = {folder / name: text for name, text in self._texts(needed)}
        try:
            for path in texts:
                if not path.resolve().is_relative_to(folder.resolve()):
                    raise FileError(f"{path} leads outside {folder} through a link")
            for path in texts:
                path.parent.mkdir(parents=True, exist_ok=True)
            for path, text in texts.items():
                path.write_bytes(text.encode())
        except OSError as error:
            raise FileError(f"cannot write {error.filename or folder}: {str(error.strerror).lower()}") from error
        return list(texts)

    def _add(self, schema: Schema, names: list[str]) -> None:
        files, own = schema.all_files, {*names, *(file.name for file in schema.files)}
        new_names: dict[str, str] = {}
        for name in imports_first(names, lambda each: imports_of(files[each])):
            renamed = FileDescriptorProto()
            renamed.CopyFrom(files[name])
            set_imports(renamed, new_names)
            plain = renamed.name = _plain_path(name)
            copies = 1
            while (other := self._chosen.get(renamed.name.lower())) and not _is_same(other.renamed, renamed):
                copies += 1
                renamed.name = f"{plain.removesuffix('.proto')}_{copies}.proto"
            new_names[name] = renamed.name
            if not other or name in own:
                self._chosen[renamed.name.lower()] = _Chosen(schema, name, renamed, name in own)

    def _texts(self, files: list[_Chosen]) -> Iterator[tuple[str, str]]:
        printers = {each.schema: ProtoPrinter(each.schema) for each in files}
        for done, each in enumerate(files):
            progress.report("Writing schemas", done, len(files))
            yield each.renamed.name, printers[each.schema].file_text(each.name, each.renamed)


def _choose(registry: Registry, type_name: str | None) -> list[tuple[Schema, list[str]]]:
    if type_name is None:
        if not registry.user_schemas:
            raise SchemaError("name a schema source, or a type whose bundled schema is wanted")
        return [(schema, [file.name for file in schema.files]) for schema in registry.user_schemas]
    message = registry.find_message(type_name)
    schema = registry.schema_of(message)
    assert schema is not None
    if schema.source is not None or standard_imports.is_well_known(message.file.name):
        return [(schema, [message.file.name])]
    return [(schema, [file.name for file in schema.files])]


def _is_same(one: FileDescriptorProto, other: FileDescriptorProto) -> bool:
    """Two schemas' copies of a library file may differ in comments or age, but must not both be given."""
    if one.name != other.name:
        return False
    parts = ("package", "message_type", "enum_type", "service", "extension")
    return one.name in standard_imports.paths() or all(getattr(one, part) == getattr(other, part) for part in parts)


def _plain_path(name: str) -> str:
    parts = [_NOT_IN_PATHS.sub("_", part) for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    path = "/".join(f"_{part}" if _WINDOWS_DEVICE.match(part) else part for part in parts) or "unnamed"
    return path if path.endswith(".proto") else f"{path}.proto"
