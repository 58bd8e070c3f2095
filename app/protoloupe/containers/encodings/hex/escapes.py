r"""Escaped strings as C, Python and protoc print them: `\x08\x96\x01`, `b'\n\x02hi'`, `"\010\226\001"`.

`\x` takes two digits at most, as in Python. Literals that follow one another read as one.
"""

import re
from collections.abc import Iterator
from typing import Final

from protoloupe import progress
from protoloupe.containers.encodings import charset
from protoloupe.containers.encodings.hex.spelling import DecodedHex, byte_spellings
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_NAMED: Final = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27} | {c: ord(c) for c in "\\'\"?"}
_OPENING: Final = re.compile(r"""\s*+\(?\s*+[bB]?(["'])""")
_LITERAL: Final = re.compile(r"""[\s(+]*+[bB]?(["'])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_ESCAPE: Final = r"\\(?:x([0-9a-fA-F]{1,2})|([0-3][0-7]{2}|[0-7]{1,2})|u00([0-7][0-9a-fA-F])|(.?))"
_PART: Final = re.compile(rf"{_ESCAPE}|([^\\\r\n]+)", re.DOTALL)
_BYTEA: Final = re.compile(r"\\x[0-9a-fA-F]{4,}")  # plain hex, as PostgreSQL prints it
_NUMERIC: Final = re.compile(r"\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2})")


def score(sample: str) -> float:
    text = sample.strip()
    if _BYTEA.fullmatch(text) and (len(text) % 2 == 0 or len(text) > 1000):  # a sample may end inside a byte
        return 0.0
    if "\\" not in text:
        return 0.5 if text.startswith(("b'", 'b"')) else 0.0
    if _OPENING.match(text) or re.match(r"\\[xtnr0-7]", text):
        return 0.8
    # Without quotes it may start with any character, but text format and JSON hold escapes only in quotes.
    first = _NUMERIC.search(text)
    return 0.5 if first and not re.search("[\n:#{]", text[: first.start()]) else 0.0


def read(text: str) -> DecodedHex:
    opening = _OPENING.match(text)
    spans = _literals(text) if opening else [(len(text) - len(text.lstrip()), len(text.rstrip("\r\n")))]
    data = Rope.from_chunks(_decode(text, start, end) for start, end in spans)
    before, after = text[: spans[0][0]], text[spans[-1][1] :]
    quote = opening[1] if opening else ""
    after = after.replace(text[spans[-1][1]], quote, 1) if opening else after
    table = _spellings(text[spans[0][0] : spans[0][1]][: charset.SAMPLE_SIZE], quote)
    is_c = quote == '"' and not before.lower().endswith('b"')

    def write(edited: Rope) -> Iterator[str]:
        yield before
        is_after_hex = False
        for offset, chunk in enumerate(edited.chunks("Writing an escaped string", 64 << 10)):
            parts = [table[byte] for byte in chunk]
            looks_plain = "\\" not in "".join(parts[:1000] if quote else parts[:1])
            if looks_plain and not offset and "b" not in before.lower():
                parts[0] = f"\\x{chunk[0]:02x}"  # or the text might no longer read as an escaped string
            for index, part in enumerate(parts if is_c else ()):
                if is_after_hex and part in "0123456789abcdefABCDEF":  # C would read it as one more digit
                    parts[index] = part = f"\\x{ord(part):02x}"
                is_after_hex = part.startswith("\\x")
            yield "".join(parts)
        yield after

    return DecodedHex(data, write, "escaped string")


def _literals(text: str) -> list[tuple[int, int]]:
    spans = []
    offset = 0
    while literal := _LITERAL.match(text, offset):
        spans.append(literal.span(2))
        offset = literal.end()
    if rest := text[offset:].lstrip(" \t\r\n);,"):
        problem = "is never closed" if _OPENING.match(rest) else "is followed by other text"
        raise FormatError(f"the escaped string {problem} at {charset.place(text, len(text) - len(rest))}")
    return spans


def _decode(text: str, start: int, end: int) -> bytes:
    decoded = bytearray()
    for count, part in enumerate(_PART.finditer(text, start, end)):
        if not count & 0xFFF:
            progress.report("Reading an escaped string", part.start(), len(text))
        hexadecimal, octal, unicode, named, plain = part.groups()
        if plain:
            decoded += plain.encode()
        elif named is None:
            decoded.append(int(octal, 8) if octal else int(hexadecimal or unicode, 16))
        elif named in _NAMED:
            decoded.append(_NAMED[named])
        elif named not in ("\r", "\n"):
            raise FormatError(f"{part[0]} at {charset.place(text, part.start())} is not an escape for a byte")
    return bytes(decoded)


def _spellings(old: str, quote: str) -> list[str]:
    """How each byte is written: in the old base, and escaped even if printable where the old text escapes all."""
    parts = _PART.findall(old)
    if any(part[1] for part in parts) and not any(part[0] for part in parts):
        table = [f"\\{byte:03o}" for byte in range(256)]
    else:
        table = [f"\\x{digits}" for digits in byte_spellings("".join(part[0] for part in parts))]
    if any(part[3] or part[4] for part in parts):
        table[32:127] = map(chr, range(32, 127))
        for name in "tnr\\" + quote:
            table[_NAMED[name]] = f"\\{name}"
    return table
