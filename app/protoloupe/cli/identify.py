"""`identify`: the containers and the likely types."""

import argparse
import json
from collections.abc import Iterator

from protoloupe.cli import inputs, terminal
from protoloupe.cli.text_notes import warn_of_notes
from protoloupe.detection.ranking import Candidate
from protoloupe.document.document import Document
from protoloupe.editing.validation import damage_around, kind_of
from protoloupe.tree.scalar_text import printable

_MAX_CANDIDATES = 5


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--parts", action="store_true", help="list the members of an archive, or the columns of a database, that fit"
    )


def run(arguments: argparse.Namespace) -> int:
    document = inputs.open_unread(arguments.file, inputs.options_from(arguments))
    warn_of_notes(document)
    if arguments.parts:
        terminal.write_lines(_part_lines(document, arguments.json))
        return 0
    unread = document.detection.unread_notation
    layers = [*document.layers, *([unread] if unread else [])]
    type_name = document.message_type.full_name if document.message_type else None
    candidates = [each for each in document.detection.candidates if each.matched][:_MAX_CANDIDATES]
    if arguments.json:
        listed = [{"type": each.descriptor.full_name, "score": each.score} for each in candidates]
        terminal.write_lines([json.dumps({"layers": layers, "type": type_name, "candidates": listed})])
    else:
        terminal.write_lines(map(printable, _lines(document, layers, type_name, candidates)))
    return 0


def _part_lines(document: Document, as_json: bool) -> list[str]:
    from protoloupe.document.parts import list_parts

    parts = [((*each.layers, *each.inner), each.note or each.type_name) for each in list_parts(document)]
    if as_json:
        return [json.dumps({"parts": [{"layers": layers, "detail": detail} for layers, detail in parts]})]
    return [printable(f"{','.join(layers)}  {detail}".rstrip()) for layers, detail in parts]


def _lines(document: Document, layers: list[str], type_name: str | None, candidates: list[Candidate]) -> Iterator[str]:
    notes = [layer.note for layer in document.snapshot.stack.opened] + [""] * len(layers)
    described = [f"{layer} ({note})" if note else layer for layer, note in zip(layers, notes, strict=False)]
    yield f"containers: {', '.join(described) or 'none'}"
    yield f"type: {type_name or 'unknown'}"
    for candidate in candidates:
        yield f"  {candidate.score:.2f}  {candidate.descriptor.full_name}: {candidate.evidence}"
    for layer in document.snapshot.stack.opened:
        yield from (f"also fits: {choice}" for choice in layer.choices if layer.framing)
    if not (type_name and document.verdict.is_recognised) and not document.detection.unread_notation:
        yield from (f"{kind_of(problem)}: {inputs.describe(problem)}" for problem in damage_around(document.root))
