"""`check`: read every field, and list the problems."""

import argparse
from collections.abc import Iterator
from contextlib import suppress

from protoloupe.cli import inputs, terminal
from protoloupe.editing.strict_check import find_problems_strictly, is_mismatch
from protoloupe.editing.validation import find_problems, kind_of
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire.faults import Problem


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail on unknown fields, names or enum values, a wrong wire type, a singular field twice in text, "
        "or in a model, a dangling or duplicate name or a weight that does not fit its shape",
    )


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_document(arguments)
    if arguments.strict and not document.message_type:
        terminal.warn(f"{document.name} is read with no schema, so --strict has nothing to hold it to: give -s or -t")
    has_failed = False
    is_strict = arguments.strict and document.verdict.is_recognised
    for problem in (_strict_problems if is_strict else find_problems)(document.snapshot):
        kind = "mismatch" if is_strict and not problem.is_damage and is_mismatch(problem) else kind_of(problem)
        has_failed |= problem.is_damage or (arguments.strict and kind != "note")
        with suppress(BrokenPipeError):  # the exit status is still wanted
            terminal.write_lines([f"{kind}: {inputs.describe(problem)}"])
    if not has_failed and document.verdict.is_recognised:
        read_as = f"as {document.message_type.full_name}" if document.message_type else "with no schema"
        verdict = f"read {read_as}" if document.stored.size else "empty, which is a valid message"
        terminal.write_lines([f"ok: {printable(document.name)} is sound ({verdict})"])
    return int(has_failed)


def _strict_problems(snapshot: Snapshot) -> Iterator[Problem]:
    from protoloupe.analysis.models.model_check import find_model_problems  # a plain check starts without it

    yield from find_problems_strictly(snapshot)
    yield from find_model_problems(snapshot)
