"""`schema`: print a schema as .proto, write it as a descriptor set or as files, or infer one from data."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from protoloupe.analysis.schema_inference import infer_proto
from protoloupe.cli import inputs, outputs, terminal
from protoloupe.containers import registry
from protoloupe.containers.sources.folder import FolderStore
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import recall_choices, siblings_with_choices
from protoloupe.document.stores import OpenedStore
from protoloupe.editing.validation import find_problems, kind_of
from protoloupe.errors import FormatError, ProtoloupeError
from protoloupe.schema.emit.export import Export
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.storage.settings import take_notices
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="default: the bundled schema that holds --type")
    parser.add_argument(
        "--infer", nargs="+", action="extend", metavar="FILE", help="guess one schema for these files or folders"
    )
    target = parser.add_mutually_exclusive_group()
    target.add_argument("-o", "--output", metavar="OUT.binpb", help="write a descriptor set, with its imports")
    target.add_argument("--out-dir", metavar="DIR", help="write .proto files")
    inputs.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    for name in arguments.infer or ():
        outputs.refuse_input_as_output(name, arguments.output)
    if arguments.infer is None:
        export = Export(inputs.load_registry(arguments.sources + arguments.schema, arguments.roots), arguments.type)
    else:
        for source in arguments.sources:
            terminal.warn(f"{source} is not used: the files to infer from come right after --infer")
        text = infer_proto(_snapshots(arguments), arguments.type or "Root")
        if arguments.output is None and arguments.out_dir is None:
            terminal.write([text])
            return 0
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "inferred.proto").write_text(text, "utf-8")
            export = Export(Registry.load([Path(folder)]))
    if arguments.out_dir is not None:
        terminal.write_lines(printable(str(path)) for path in export.write_files(Path(arguments.out_dir)))
    elif arguments.output is not None:
        is_text = arguments.output.lower().endswith(".proto")
        outputs.write_data(arguments.output, Rope(export.text().encode() if is_text else export.descriptor_set()))
    else:
        terminal.write([export.text()])
    return 0


def _snapshots(arguments: argparse.Namespace) -> Iterator[Snapshot]:
    """Of each file to infer from. What lies in a folder and is not sound protobuf is left out, with a warning."""
    options = replace(inputs.options_from(arguments), type_name=None)
    for name in arguments.infer:
        if name == "-" or not os.path.isdir(name) or registry.has_source((options.layers or ())[:1]):
            document = _open(arguments, name, options)
            inputs.warn_of_damage(document)
            yield document.snapshot
            continue
        of_folder = replace(options, overrides=recall_choices(Path(name), options).overrides)
        together, taken = _read_together(Path(name), of_folder)
        is_used = bool(together)
        yield from together
        for path in (each for each in _files_under(Path(name)) if each not in taken):
            try:
                snapshot = _open(arguments, str(path), of_folder).snapshot
                if flaw := next((each for each in find_problems(snapshot) if kind_of(each) != "note"), None):
                    raise FormatError(inputs.describe(flaw))
            except ProtoloupeError as error:
                terminal.warn(f"{path} is left out: {error}")
            else:
                is_used = True
                yield snapshot
        if not is_used:
            raise FormatError(f"{name} holds no file that reads as protobuf")


def _read_together(folder: Path, options: Options) -> tuple[list[Snapshot], set[Path]]:
    """A shortcut for many sound samples: the folder as one stream, and the files that need no more reading."""
    with suppress(ProtoloupeError):
        document = Document.open(folder, options)
        if isinstance(document.file, OpenedStore) and isinstance(store := document.file.store, FolderStore):
            snapshot = document.snapshot
            if not snapshot.stack.record_layers and all(kind_of(each) == "note" for each in find_problems(snapshot)):
                named = {each.name for each in siblings_with_choices(folder)}  # these have overrides of their own
                return [snapshot], {folder / name for name in store.names if name not in named}
    return [], set()


def _files_under(folder: Path) -> list[Path]:
    """Without hidden ones, such as those of git."""
    shown = (path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts))
    return sorted(path for path in shown if path.is_file())


def _open(arguments: argparse.Namespace, name: str, options: Options) -> Document:
    """With the names and types that the user gave this file's fields in the window."""
    overrides = recall_choices(Path(name), options).overrides
    for notice in take_notices().values():
        terminal.warn(notice)
    return inputs.open_document(arguments, name, replace(options, overrides=overrides))
