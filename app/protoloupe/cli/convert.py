"""`convert`: the same data as binary, text format or JSON."""

import argparse

from protoloupe.cli import inputs, outputs, terminal
from protoloupe.cli.text_notes import warn_of_notes
from protoloupe.containers.stack import split_layers
from protoloupe.detection.verdict import archive_member
from protoloupe.document.convert import convert
from protoloupe.errors import FormatError
from protoloupe.tree.summary import counted


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("--to", required=True, type=str.lower, choices=("binary", "text", "json"))
    parser.add_argument("--lossy", action="store_true", help="leave out what the form cannot hold")
    parser.add_argument("--wrap", default="none", metavar="A,B", help="layers around the output, outermost first")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_document(arguments)
    stack = document.snapshot.stack
    if not document.verdict.is_recognised or archive_member(stack) or any(stack.margins):
        outputs.refuse_input_as_output(arguments.file, arguments.output)  # the file holds more than what is converted
    warn_of_notes(document, reports_unknown=True)
    data, losses = convert(document.root, arguments.to, split_layers(arguments.wrap))
    listed = outputs.list_losses(losses)
    if losses and not arguments.lossy:
        raise FormatError(f"{arguments.to} would lose {counted(len(losses), 'thing')} (--lossy allows it): {listed}")
    if losses:
        terminal.warn(f"left out {counted(len(losses), 'thing')}: {listed}")
    elif arguments.to == "binary":
        inputs.warn_of_damage(document)
    outputs.write_data(arguments.output, data)
    return 0
