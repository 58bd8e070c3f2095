"""`repair`: drop damaged bytes, mend lengths, and say what went."""

import argparse

from protoloupe.cli import inputs, outputs, terminal
from protoloupe.document.data_loss import objection_to_repair
from protoloupe.errors import FormatError
from protoloupe.tree.scalar_text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    outputs.add_target(parser)
    parser.add_argument("--force", action="store_true", help="replace FILE even if it may not be protobuf data")


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_document(arguments)
    with document.forcing_edits():  # nothing is written yet
        report = document.repair()
    if report and (objection := objection_to_repair(document)):
        if not arguments.force and (arguments.in_place or outputs.replaces_input(arguments.file, arguments.output)):
            raise FormatError(f"{objection}. Write to another file with -o, or give --force")
        terminal.warn(objection)
    outputs.save(document, arguments)
    report = report or ["there is no damage, so nothing went"]
    if arguments.output == "-":
        for line in report:
            terminal.complain(line)
    else:
        terminal.write_lines(map(printable, report))
    return 0
