"""A command that writes the descriptor set of each format under `proto/`, and their index."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.errors import SchemaError
from protoloupe.schema import bundled, catalogue, format_file
from protoloupe.schema.descriptors import definitions
from protoloupe.schema.fields import layout_of
from protoloupe.schema.load.compiler import compile_files
from protoloupe.schema.load.import_search import ImportSearch
from protoloupe.schema.model import Schema, message_in, mistake_in
from protoloupe.schema.standard_imports import is_well_known


def build(home: Path) -> dict[Path, bytes]:
    """The generated files of a folder of formats, and what each should hold."""
    paths = home.glob(f"*/{catalogue.FORMAT_FILE_NAME}")
    keys = {path.parent: format_file.read_format_file(path.parent) for path in paths}
    folders = sorted(keys, key=lambda folder: (keys[folder].tie_order, folder))
    sets = {each.name: _compile(each, keys[each]) for each in folders if each.name != bundled.WELL_KNOWN.name}
    lines = []
    for folder in folders:
        schema = bundled.make_schema(folder.name, keys[folder].imports, sets.__getitem__)
        entry = index_entry(keys[folder], schema, f"{folder.name}/{catalogue.FORMAT_FILE_NAME}")
        lines.append(f'"{folder.name}": {json.dumps(entry)}')
    index = "{\n" + ",\n".join(lines) + "\n}\n"  # a line for each format keeps diffs small
    files = {home / name / bundled.DESCRIPTOR_SET_NAME: data for name, data in sets.items()}
    return files | {home / catalogue.INDEX_NAME: index.encode()}


def _compile(folder: Path, keys: format_file.FormatFile) -> bytes:
    """The format's files and what they import, except what the well-known types and its `imports` provide."""
    others = [folder.parent / name for name in keys.imports]
    compiled = compile_files(ImportSearch(str(folder), [str(folder), *map(str, others)]).of_source())
    if compiled.problems:
        raise SchemaError(str(compiled.problems[0]))
    if incomplete := compiled.files.keys() - compiled.checked_names:
        raise SchemaError(f"{compiled.paths[min(incomplete)]}: an import is missing")
    own = [
        file
        for name, file in compiled.files.items()
        if not is_well_known(name) and not any(Path(compiled.paths[name]).is_relative_to(other) for other in others)
    ]
    return FileDescriptorSet(file=own).SerializeToString()


def index_entry(keys: format_file.FormatFile, schema: Schema, path: str) -> dict[str, Any]:
    """The attributes of a `catalogue.Format`, as JSON values. `path` is that of the keys, for messages."""
    scopes = {
        file.package or each.full_name.partition(".")[0]
        for file in schema.files
        for each in definitions(file, ("message", "extension"))
    }
    if strays := keys.detect.keys() - set(keys.roots):
        raise mistake_in(path, f"detect.{min(strays)} is not one of the roots")
    roots = []
    for name in keys.roots:
        root = _root_type(schema, name, keys.detect.get(name, format_file.DetectionHints()), path)
        roots.append({key: value for key, value in root._asdict().items() if value or key not in root._field_defaults})
    return {"file_patterns": keys.file_patterns, "imports": keys.imports, "scopes": sorted(scopes), "roots": roots}


def _root_type(schema: Schema, name: str, hints: format_file.DetectionHints, path: str) -> catalogue.RootType:
    message = message_in(schema.pool, name)
    if message is None:
        raise mistake_in(path, f"roots names {name}, which is not a message type")
    fields = [(field.number, field.type, field.is_repeated, field.is_required) for field in message.fields]
    names = {spelling for field in message.fields for spelling in (field.name, field.json_name)}
    # Text format spells a group by its type's name.
    names |= {
        field.message_type.name for field in message.fields if field.message_type and field.type == field.TYPE_GROUP
    }
    try:
        needs, marks = ([_clue(message, line) for line in lines] for lines in (hints.needs, hints.marks))
    except ValueError as error:
        raise mistake_in(path, f"detect.{name}: {error}") from None
    layout = layout_of(message)
    firsts = ({numbers[0] for numbers, _ in routes} for _, routes, _ in needs)
    tags = [[tag for field in layout.declared if field.number in each for tag in field.tags] for each in firsts]
    return catalogue.RootType(
        name, sorted(fields), sorted(names), message.extension_ranges, needs, tags, marks, hints.layers, hints.partial
    )


def _clue(root: Descriptor, line: str) -> catalogue.Clue:
    """Reads `PATH[, PATH...] [~ PATTERN]`. Raises ValueError for a mistake."""
    paths, _, pattern = (part.strip() for part in line.partition("~"))
    try:
        re.compile(pattern.encode())
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    routes = [_fields_along(root, path.strip()) for path in paths.split(",")]
    names = sorted({spelling for first, *_ in routes for spelling in (first.name, first.json_name)})
    return names, [([field.number for field in route], route[-1].type) for route in routes], pattern


def _fields_along(root: Descriptor, path: str) -> list[FieldDescriptor]:
    fields: list[FieldDescriptor] = []
    for name in path.split("."):
        message = fields[-1].message_type if fields else root
        if message is None or name not in message.fields_by_name:
            raise ValueError(f"there is no field {name!r} on the path {path!r}")
        fields.append(message.fields_by_name[name])
    return fields


def main() -> None:
    try:
        for path, data in build(catalogue.folder()).items():
            path.write_bytes(data)
    except SchemaError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
