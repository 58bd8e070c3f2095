"""`diff`: a line for each difference, as it is found."""

import argparse
from dataclasses import replace

from protoloupe.analysis.diff import Mark, compare, read_alike
from protoloupe.cli import inputs, terminal
from protoloupe.cli.text_notes import warn_of_notes
from protoloupe.errors import FileError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="or - for standard input")
    parser.add_argument("new", metavar="NEW", help="read as the type of OLD")
    parser.add_argument("--values-only", action="store_true", help="leave out the = lines, which are about encoding")
    parser.add_argument("--each", action="store_true", help="in models, list each of many alike differences")
    parser.add_argument("--exit-zero", action="store_true", help="exit with 0 where files differ, as git expects")
    inputs.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.old == arguments.new == "-":
        raise FileError("only one of OLD and NEW can be standard input")
    options = inputs.options_from(arguments)
    old = inputs.open_unread(arguments.old, options)
    if old.message_type and not options.type_name:
        options = replace(options, registry=old.options.registry, type_name=old.message_type.full_name)
    new = inputs.open_unread(arguments.new, options)
    read_alike(old, new)
    for document in (old, new):
        inputs.require_read(document)
        warn_of_notes(document, reports_unknown=True)
        inputs.warn_of_damage(document)
    differs = False
    for difference in compare(old.root, new.root, groups=not arguments.each):
        is_real = difference.mark is not Mark.ENCODING
        differs |= is_real
        try:
            if is_real or not arguments.values_only:
                terminal.write_lines([f"{difference.mark} {difference.path}\t{difference.values}"])
        except BrokenPipeError:  # the exit status is still wanted
            if differs:
                break
    return int(differs and not arguments.exit_zero)
