"""`convert`: the same data as binary, text format or JSON."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from protoloupe.cli import inputs, outputs, terminal
from protoloupe.cli.text_notes import warn_of_notes
from protoloupe.containers.registry import has_source
from protoloupe.containers.stack import split_layers
from protoloupe.detection.verdict import archive_member
from protoloupe.display import counted
from protoloupe.document.convert import Conversion
from protoloupe.errors import FormatError
from protoloupe.notation.context import JsonOptions
from protoloupe.storage.rope import Rope
from protoloupe.storage.saving import is_replaced_atomically


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("--to", required=True, type=str.lower, choices=("binary", "text", "json"))
    parser.add_argument("--lossy", action="store_true", help="leave out what the form cannot hold")
    parser.add_argument("--wrap", default="none", metavar="A,B", help="layers around the output, outermost first")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    parser.add_argument("--unknown", action="store_true", help="text: write unknown fields by number")
    parser.add_argument("--proto-names", action="store_true", help="JSON: name fields as the .proto file does")
    parser.add_argument("--defaults", action="store_true", help="JSON: also write unset fields that have no presence")
    parser.add_argument("--enum-numbers", action="store_true", help="JSON: write enum values as numbers")


def run(arguments: argparse.Namespace) -> int:
    options = JsonOptions(arguments.proto_names, arguments.defaults, arguments.enum_numbers)
    if any(options) and arguments.to != "json":
        raise FormatError("--proto-names, --defaults and --enum-numbers need --to json")
    if arguments.unknown and arguments.to != "text":
        raise FormatError("--unknown needs --to text: JSON cannot hold unknown fields, and binary always keeps them")
    document = inputs.open_document(arguments)
    stack = document.snapshot.stack
    if not document.verdict.is_recognised or archive_member(stack) or any(stack.margins) or has_source(stack.layers):
        outputs.refuse_input_as_output(arguments.file, arguments.output)  # the file holds more than what is converted
    warn_of_notes(document, reports_unknown=True)
    layers = split_layers(arguments.wrap)
    conversion = Conversion(document.root, arguments.to, layers, options=options, by_number=arguments.unknown)

    def chunks() -> Iterator[bytes]:
        yield from conversion.chunks()
        listed, count = outputs.list_losses(conversion.losses), counted(len(conversion.losses), "thing")
        if conversion.losses and not arguments.lossy:
            raise FormatError(f"{arguments.to} would lose {count} (--lossy allows it): {listed}")
        if conversion.losses:
            terminal.warn(f"left out {count}: {listed}")
        elif arguments.to == "binary":
            inputs.warn_of_damage(document)

    if arguments.lossy or _is_written_atomically(arguments.output):
        outputs.write_chunks(arguments.output, chunks())
    else:  # nothing may be written before it is known that nothing is lost
        outputs.write_data(arguments.output, Rope.from_chunks(chunks()))
    return 0


def _is_written_atomically(output: str | None) -> bool:
    return output is not None and output != "-" and is_replaced_atomically(Path(output))
