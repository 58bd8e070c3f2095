"""Where a command writes its result."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from protoloupe.cli import terminal
from protoloupe.document.data_saving import refuse_unsaved_data
from protoloupe.document.document import Document
from protoloupe.document.signing import broken_signatures
from protoloupe.errors import FileError
from protoloupe.storage.rope import Rope
from protoloupe.storage.saving import write_file

_LOSSES_NAMED = 10


def add_target(
    parser: argparse.ArgumentParser,
    *,
    required: bool = True,
    output_help: str = "write the result here, or - for standard output",
    in_place_help: str = "replace FILE",
) -> None:
    target = parser.add_mutually_exclusive_group(required=required)
    target.add_argument("-o", "--output", metavar="OUT", help=output_help)
    target.add_argument("--in-place", action="store_true", help=in_place_help)


def has_target(arguments: argparse.Namespace) -> bool:
    return arguments.output is not None or bool(arguments.in_place)


def replaces_input(file: str, output: str | None) -> bool:
    """Whether the output is the file itself, under any name."""
    try:
        return output is not None and "-" not in (output, file) and Path(output).samefile(file)
    except (OSError, ValueError):
        return False


def refuse_input_as_output(file: str, output: str | None) -> None:
    """For a result that cannot stand for the file that it came from."""
    if replaces_input(file, output):
        raise FileError(f"{output} is the file being read, and its data would be lost: name another output")


def save(document: Document, arguments: argparse.Namespace) -> None:
    if document.is_modified and (broken := broken_signatures(document.snapshot)):
        terminal.warn(f"{document.name}: the edit breaks {broken}")
    if arguments.output == "-":
        refuse_unsaved_data(document.snapshot.decoding.data_files)
        write_data("-", document.to_rope())
    elif arguments.output is not None:
        _write_copy(document, Path(arguments.file).absolute(), arguments.output)
    elif not document.file or not document.file.identity:
        raise FileError(f"--in-place needs a file, and {document.name} is not one: use -o")
    elif document.is_modified:
        document.write(document.file.path)
    for warning in document.save_warnings:
        terminal.warn(warning)


def _write_copy(document: Document, given: Path, output: str) -> None:
    """A model's folder is copied whole too, unless the output is named like the model's own file."""
    own = document.file.path if document.file else given
    if own.is_dir():
        document.write(Path(output))
    elif not given.is_dir() or Path(output).suffix.lower() == own.suffix.lower():
        document.write(_file_named(output))
    elif given.resolve() == Path(output).resolve():
        document.write(own)
    else:
        from protoloupe.storage.folder_copy import copying_folder

        with copying_folder(given, Path(output)) as copy:
            (model := copy / own.relative_to(given)).unlink()  # it may be read-only
            document.write(model)


def list_losses(losses: list[str]) -> str:
    """The first few, each cut short: a path can be a thousand levels long."""
    named = [each if len(each) < 300 else f"{each[:100]}...{each[-150:]}" for each in losses[:_LOSSES_NAMED]]
    return "; ".join(named) + ("; ..." if len(losses) > _LOSSES_NAMED else "")


def write_data(output: str | None, data: Rope) -> None:
    write_chunks(output, data.chunks("Writing"))


def write_chunks(output: str | None, chunks: Iterable[bytes]) -> None:
    """To a file, atomically; or with None or `-`, to standard output."""
    if output is None or output == "-":
        terminal.write_bytes(chunks)
    else:
        write_file(_file_named(output), chunks)


def _file_named(output: str) -> Path:
    if output.endswith(("/", os.sep)):  # a Path would drop the slash
        raise FileError(f"{output} names a folder: give a file's name")
    return Path(output)
