"""The type that a text's `# proto-message:` header states, and the .proto files that its other headers name."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.errors import SchemaError
from protoloupe.notation.notes import NoteKind, TextNote
from protoloupe.notation.text.headers import read_headers
from protoloupe.schema.file_stamps import is_proto_name
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_MAX_IMPORTS: Final = 32
_MAX_PATH_PARTS: Final = 32


class StatedSchema(NamedTuple):
    """The schemas and the type that a text's headers name."""

    registry: Registry  # with the files that the headers name
    message_type: Descriptor | None
    notes: tuple[TextNote, ...] = ()


def follow_headers(text: Rope, registry: Registry, folder: Path | None) -> StatedSchema:
    """`folder` is the document's own. A type of that full name in the user's schemas wins over the file beside it."""
    from protoloupe.notation.base_reader import excerpt  # a binary file never loads the reader

    headers = read_headers(text)
    wanted = headers.message.removeprefix(".")
    is_given = bool(wanted) and any(each.full_name == wanted for each in registry.user_types())
    troubles: list[str] = []
    is_file_missing = False
    for name in filter(None, () if is_given else (headers.file, *headers.imports[:_MAX_IMPORTS])):
        path = _file_inside(folder, name) if folder else None
        if path is None:
            is_file_missing |= name == headers.file
        elif all(schema.source != path for schema in registry.user_schemas):
            try:
                known = len(registry.problems)
                registry = registry.extended(path)
                troubles += [f"in the schema that the header names, {each}" for each in registry.problems[known:][:1]]
            except SchemaError as error:
                troubles.append(f"the header names {excerpt(name)}, which does not load: {error}")
    message_type = _find_type(wanted, PureWindowsPath(headers.file).name, registry) if wanted else None
    missing = f"{excerpt(headers.file)} is not in the file's own folder"
    if wanted and not message_type:
        cause = f" ({missing})" if is_file_missing else ""
        troubles.append(f"the header names the type {excerpt(wanted)}, which no loaded schema has{cause}")
    elif is_file_missing and not wanted:
        troubles.append(f"the header's {missing}")
    notes = (TextNote(what, kind=NoteKind.UNUSED_HEADER, what=what) for what in troubles)
    return StatedSchema(registry, message_type, tuple(notes))


def _file_inside(folder: Path, name: str) -> Path | None:
    """A regular .proto file under the folder. A header often gives a path from a repository's root: its end will do."""
    parts = name.replace("\\", "/").split("/")[-_MAX_PATH_PARTS:]
    home = Path(os.path.realpath(folder))
    for start in range(len(parts)):
        with suppress(OSError, ValueError):
            path = Path(os.path.realpath(home.joinpath(*parts[start:])))
            if path.is_relative_to(home) and is_proto_name(path.name) and path.is_file():
                return path
    return None


def _find_type(wanted: str, file_name: str, registry: Registry) -> Descriptor | None:
    """The name may lack its package. Then it must be the only such in the file named, or else among the user's."""
    if "." in wanted and (exact := registry.lookup(wanted)):
        return exact
    for types, must_be_in_file in ((registry.user_types, False), (registry.all_types, bool(file_name))):
        matches = [each for each in types() if f".{each.full_name}".endswith(f".{wanted}")]
        in_file = [each for each in matches if each.file.name.rpartition("/")[2] == file_name]
        matches = in_file if in_file or must_be_in_file else matches
        matches = [each for each in matches if each.full_name == wanted] or matches
        matches = [each for each in matches if each.full_name == f"{each.file.package}.{wanted}"] or matches
        if len({each.full_name for each in matches}) == 1:
            return matches[0]
    return None
