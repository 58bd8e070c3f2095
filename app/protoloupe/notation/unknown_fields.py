"""How to write a field that has no schema: as the user reads it, or else as the tree guesses it.

A reading or a guess is used only where it gives the same bytes back. Otherwise the payload is written plainly.
"""

import math
from typing import Final

from protoloupe.errors import FormatError
from protoloupe.notation.decoded_message import Payload, UnknownField, is_whole_run, scan, split_runs
from protoloupe.notation.field_names import NamedField
from protoloupe.notation.scalars import QUIET_NANS, is_utf8
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS

_PLAIN_KINDS: Final = {
    codec.VARINT: "uint64",
    codec.FIXED32: "fixed32",
    codec.FIXED64: "fixed64",
    codec.START_GROUP: "group",
}


def kind_of(field: NamedField, occurrence: UnknownField, *, may_nest: bool, keeps_order: bool) -> str:
    """A scalar type's name, "message", "group", or "packed" and a scalar type's name."""
    _, wire_type, payload = occurrence
    kind = field.reading
    if wire_type != codec.LENGTH_DELIMITED:
        fits = kind in SCALARS and SCALARS[kind].wire_type == wire_type and _reads_back(kind, bytes(payload))
        return kind if fits else _PLAIN_KINDS[wire_type]
    if not kind:
        kind = guess.guess_payload(bytes(payload[: guess.SAMPLE_SIZE]), len(payload))
        kind = "packed uint64" if kind == "packed" else kind
    if kind == "message":
        fits = may_nest and is_message(payload, exactly=not field.reading, keeps_order=keeps_order)
    elif (element := SCALARS.get(kind.partition("packed ")[2])) and element.is_packable:
        fits = is_whole_run(element.wire_type, payload) and all(
            _reads_back(element.name, each) for each in split_runs(element.wire_type, [payload])
        )
    else:
        fits = kind == "string" and is_utf8(bytes(payload))
    return kind if fits else "bytes"


def _reads_back(kind: str, payload: bytes) -> bool:
    value = SCALARS[kind].decode(payload)
    if isinstance(value, float) and math.isnan(value):
        return payload == QUIET_NANS[kind]
    return SCALARS[kind].encode(value) == payload


def is_message(payload: Payload, *, exactly: bool, keeps_order: bool = True) -> bool:
    """Whether the payload parses and, if `exactly`, would be encoded the same again."""
    pending = [(payload, 0)]
    try:
        while pending:
            part, depth = pending.pop()
            size, last, seen = 0, 0, set()
            for tag, inner in scan(part):
                number, wire_type = codec.decode_tag(tag)
                if not exactly:
                    continue
                if wire_type == codec.VARINT and len(inner) > 1 and not _reads_back("uint64", bytes(inner)):
                    return False
                if (not keeps_order and number != last and number in seen) or depth > codec.RUNTIME_MAX_NESTING:
                    return False
                if wire_type == codec.START_GROUP:
                    pending.append((inner, depth + 1))
                seen.add(last := number)
                size += len(inner) + sum(map(len, codec.encode_envelope(number, wire_type, len(inner))))
            if exactly and size != len(part):
                return False
    except FormatError:
        return False
    return True
