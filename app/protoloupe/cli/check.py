"""`check`: read every field, and list the problems."""

import argparse
from collections.abc import Iterator
from contextlib import suppress

from protoloupe.cli import inputs, terminal
from protoloupe.document.document import Document
from protoloupe.editing.strict_check import find_problems_strictly, is_mismatch
from protoloupe.editing.validation import find_problems, kind_of
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire.faults import Problem


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="or - for standard input")
    inputs.add_reading_options(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail on unknown fields, names or enum values, a wrong wire type, a singular field twice in text, "
        "or in a model, a dangling or duplicate name or a weight that does not fit its shape",
    )


def run(arguments: argparse.Namespace) -> int:
    """Of several files each is checked, whatever befell the others, and the status is the worst."""
    options, status = inputs.options_from(arguments), 0
    for file in arguments.files:
        try:
            document = inputs.open_document(arguments, file, options)
            status = max(status, _check(document, arguments, printable(file) if len(arguments.files) > 1 else ""))
        except ProtoloupeError as error:
            terminal.complain(str(error))
            status = 2
    return status


def _check(document: Document, arguments: argparse.Namespace, label: str) -> int:
    """Each line starts with the label, if there is one."""

    def say(line: str) -> None:
        with suppress(BrokenPipeError):  # the exit status is still wanted
            terminal.write_lines([f"{label}: {line}" if label else line])

    if arguments.strict and not document.message_type:
        terminal.warn(f"{document.name} is read with no schema, so --strict has nothing to hold it to: give -s or -t")
    # A hook must not pass a file because the schema that the file asks for is missing.
    has_failed = bool(arguments.strict and not document.message_type and document.detection.header_notes)
    is_strict = arguments.strict and document.verdict.is_recognised
    for problem in (_strict_problems if is_strict else find_problems)(document.snapshot):
        kind = "mismatch" if is_strict and not problem.is_damage and is_mismatch(problem) else kind_of(problem)
        has_failed |= problem.is_damage or (arguments.strict and kind != "note")
        say(f"{kind}: {inputs.describe(problem)}")
    if not has_failed and document.verdict.is_recognised:
        read_as = f"as {document.message_type.full_name}" if document.message_type else "with no schema"
        verdict = f"read {read_as}" if document.stored.size else "empty, which is a valid message"
        say(f"ok: {printable(document.name)} is sound ({verdict})")
    return int(has_failed)


def _strict_problems(snapshot: Snapshot) -> Iterator[Problem]:
    from protoloupe.analysis.models.model_check import find_model_problems  # a plain check starts without it

    yield from find_problems_strictly(snapshot)
    yield from find_model_problems(snapshot)
