"""The user's own formats: folders that hold .proto files and a `format.toml`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from protoloupe.errors import LimitError, SchemaError
from protoloupe.schema import catalogue
from protoloupe.schema.build_bundled import index_entry
from protoloupe.schema.file_stamps import Stamps, stamp
from protoloupe.schema.format_file import read_format_file
from protoloupe.schema.load.loader import load_sources
from protoloupe.schema.model import Schema, SchemaProblem, message_in, problem_of


class OwnFormats(NamedTuple):
    """Formats, each with its schema; what was wrong with any; and the stamps of their files."""

    schemas: dict[catalogue.Format, Schema]
    problems: list[SchemaProblem]
    stamps: Stamps


def load_installed(folders: Sequence[Path]) -> OwnFormats:
    """One that is broken is a problem and no error, or it would stop work on every other file."""
    found = OwnFormats({}, [], {})
    for folder in folders:
        found.stamps[str(folder)] = stamp(str(folder))
        try:
            schemas, problems, stamps = load_sources([folder], ())
        except (SchemaError, LimitError) as error:
            found.problems.append(
                SchemaProblem(str(folder / catalogue.FORMAT_FILE_NAME), 0, f"this format is not used: {error}")
            )
            continue
        found.problems.extend(problems)
        found.stamps.update(stamps)
        _add(folder, schemas, found)
    return found


def formats_among(schemas: Sequence[Schema], folders: Sequence[Path]) -> OwnFormats:
    """For sources that are loaded already."""
    found = OwnFormats({}, [], {})
    for folder in folders:
        _add(folder, [schema for schema in schemas if schema.source == folder], found)
    return found


def _add(folder: Path, schemas: Sequence[Schema], found: OwnFormats) -> None:
    path = os.path.join(folder, catalogue.FORMAT_FILE_NAME)
    found.stamps[path] = stamp(path)
    try:
        keys = read_format_file(folder)
        schema = next((each for each in schemas if keys.roots and message_in(each.pool, keys.roots[0])), schemas[0])
        entry = index_entry(keys, schema, path)
    except SchemaError as error:
        found.problems.append(problem_of(error, path))
        return
    entry["file_patterns"] = [pattern.lower() for pattern in keys.file_patterns]
    format = catalogue.Format.of_entry(folder, entry)
    format.keys = keys  # as they were read with this schema
    found.schemas[format] = schema
