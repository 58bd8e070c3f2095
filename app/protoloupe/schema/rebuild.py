"""`python -m protoloupe.schema.rebuild` compiles each format under `proto/` into the descriptor set beside it."""

import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.errors import SchemaError
from protoloupe.schema import catalogue
from protoloupe.schema.bundled import DESCRIPTOR_SET_NAME
from protoloupe.schema.load.compiler import compile_files
from protoloupe.schema.load.import_search import Discovery
from protoloupe.schema.standard_imports import is_well_known


def compile_format(format: catalogue.Format, folder: Path) -> FileDescriptorSet:
    """The format's files and what they import, except what the well-known types and its `imports` provide."""
    others = [folder / name for name in format.imports]
    draft = compile_files(
        Discovery(str(folder / format.name), [str(folder / format.name), *map(str, others)]).of_source()
    )
    if draft.problems:
        raise SchemaError(str(draft.problems[0]))
    if incomplete := draft.files.keys() - draft.checked_names:
        raise SchemaError(f"{draft.paths[min(incomplete)]}: an import is missing")
    return FileDescriptorSet(
        file=[
            file
            for name, file in draft.files.items()
            if not is_well_known(name) and not any(Path(draft.paths[name]).is_relative_to(other) for other in others)
        ]
    )


def main() -> None:
    folder = catalogue.folder()
    try:
        for format in catalogue.formats():
            (folder / format.name / DESCRIPTOR_SET_NAME).write_bytes(compile_format(format, folder).SerializeToString())
    except SchemaError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
