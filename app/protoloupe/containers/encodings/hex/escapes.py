r"""Escaped strings as most languages and protoc print them: `\x08\x96\x01`, `b'\n\x02hi'`, `"\010\226\001"`.

`\x` takes two digits at most, as in Python. Literals that follow one another read as one. Other characters than
ASCII, and `\u` escapes, are UTF-8; or each is one byte, as in JavaScript and in a browser's "Copy as cURL".
"""

import re
from collections.abc import Iterator
from typing import Final

from protoloupe import progress
from protoloupe.containers.encodings import charset
from protoloupe.containers.encodings.hex.spelling import DecodedHex, byte_spellings
from protoloupe.containers.probe import Soundness, examine
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_NAMED: Final = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27, "Z": 26}
_NAMED.update({sign: ord(sign) for sign in "\\'\"?#$/`"})
_OPENING: Final = re.compile(r"""\s*+\(?\s*+[bB$]?(["'`])""")
_LITERAL: Final = re.compile(r"""[\s(+]*+[bB$]?(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_HEX: Final = "[0-9a-fA-F]"
_UNICODE: Final = rf"u[dD][89abAB]{_HEX}{{2}}\\u{_HEX}{{4}}|u{_HEX}{{4}}|U00{_HEX}{{6}}|u\{{{_HEX}{{1,6}}\}}"
_ESCAPE: Final = rf"\\(?:x(\{{{_HEX}{{1,2}}\}}|{_HEX}{{1,2}})|([0-3][0-7]{{2}}|[0-7]{{1,2}})|({_UNICODE})|(.?))"
_PART: Final = re.compile(rf"{_ESCAPE}|([^\\\r\n]+)", re.DOTALL)
_BYTEA: Final = re.compile(r"\\x[0-9a-fA-F]{4,}")  # plain hex, as PostgreSQL prints it
_NUMERIC: Final = re.compile(r"\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2})")


def score(sample: str) -> float:
    text = sample.strip()
    if _BYTEA.fullmatch(text) and (len(text) % 2 == 0 or len(text) > 1000):  # a sample may end inside a byte
        return 0.0
    if "\\" not in text:
        return 0.5 if text.startswith(("b'", 'b"')) else 0.0
    if _OPENING.match(text) or re.match(r"\\(?:[xtnr0-7]|u00)", text):
        return 0.8
    # Without quotes it may start with any character, but text format and JSON hold escapes only in quotes.
    first = _NUMERIC.search(text)
    return 0.5 if first and not re.search("[\n:#{]", text[: first.start()]) else 0.0


def read(text: str) -> DecodedHex:
    opening = _OPENING.match(text)
    spans = _literals(text) if opening else [(len(text) - len(text.lstrip()), len(text.rstrip("\r\n")))]
    quote = opening[1] if opening else ""
    # Rust has no octal escapes, so a digit after its \0 is a character.
    has_octal = not (text[: spans[0][0]].endswith('b"') and "\\x" in text and not re.search(r"\\[1-7]", text))
    readings = [_decode_all(text, spans, has_octal, encoding) for encoding in _encodings(text)]
    content, encoding = likelier_bytes(*readings)
    data = Rope(content)
    before, after = text[: spans[0][0]], text[spans[-1][1] :]
    after = after.replace(text[spans[-1][1]], quote, 1) if opening else after
    table = _spellings(text[spans[0][0] : spans[0][1]][: charset.SAMPLE_SIZE], quote, encoding)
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


def likelier_bytes(as_utf8: bytes | None, as_latin1: bytes | None = None) -> tuple[bytes, str]:
    """The bytes that some characters stand for, and the encoding. A byte for each is likelier, if that parses."""
    if as_latin1 is not None and (as_utf8 is None or _is_whole(as_latin1)):
        return as_latin1, "latin-1"
    if as_utf8 is None:
        raise FormatError("the escaped string has an escape that is no character")
    return as_utf8, "utf-8"


def _is_whole(content: bytes) -> bool:
    """As a message, or as the first of gRPC's frames."""
    end = 5 + int.from_bytes(content[1:5], "big")
    is_frame = content[:1] in (b"\0", b"\1") and end <= len(content) and content[end : end + 1] in b"\0\1\x80"
    return is_frame or examine(Rope(content)) is Soundness.WHOLE


def _encodings(text: str) -> list[str]:
    """Languages whose strings are UTF-8 write other high bytes with \\x or in octal. A shell's $'' is a browser's."""
    is_utf8 = not text.startswith("$'") and re.search(r"\\(?:x|[0-3][0-7]{2})", text)
    return ["utf-8"] if is_utf8 or (text.isascii() and "\\u" not in text) else ["utf-8", "latin-1"]


def _decode_all(text: str, spans: list[tuple[int, int]], has_octal: bool, encoding: str) -> bytes | None:
    try:
        return b"".join(_decode(text, start, end, has_octal, encoding) for start, end in spans)
    except ValueError:
        return None


def _character(escape: str) -> str:
    if "\\" in escape:
        return bytes.fromhex(escape[1:].replace("\\u", "")).decode("utf-16-be")
    return chr(int(escape[1:].strip("{}"), 16))


def _decode(text: str, start: int, end: int, has_octal: bool, encoding: str) -> bytes:
    decoded = bytearray()
    for count, part in enumerate(_PART.finditer(text, start, end)):
        if not count & 0xFFF:
            progress.report("Reading an escaped string", part.start(), len(text))
        hexadecimal, octal, unicode, named, plain = part.groups()
        if plain or unicode:
            decoded += (plain or _character(unicode)).encode(encoding)
        elif octal:
            decoded += bytes([int(octal, 8)]) if has_octal else b"\0" + octal[1:].encode()
        elif hexadecimal:
            decoded.append(int(hexadecimal.strip("{}"), 16))
        elif named in _NAMED:
            decoded.append(_NAMED[named])
        elif named not in ("\r", "\n"):
            raise FormatError(f"{part[0]} at {charset.place(text, part.start())} is not an escape for a byte")
    return bytes(decoded)


def _escapes_in_base_of(parts: list[tuple[str, ...]], encoding: str) -> list[str]:
    """An escape for each byte: of Unicode or octal where the old text has only those, and else of hex."""
    if any(part[2] for part in parts) and not any(part[0] or part[1] for part in parts):
        digits = byte_spellings("".join(part[2][1:] for part in parts))
        return [
            f"\\u00{digits[byte]}" if byte < 128 or encoding != "utf-8" else f"\\x{digits[byte]}" for byte in range(256)
        ]
    if any(part[1] for part in parts) and not any(part[0] for part in parts):
        return [f"\\{byte:03o}" for byte in range(256)]
    return [f"\\x{digits}" for digits in byte_spellings("".join(part[0] for part in parts))]


def _spellings(old: str, quote: str, encoding: str) -> list[str]:
    """How each byte is written: in the old base, and escaped even if printable where the old text escapes all."""
    parts = _PART.findall(old)
    table = _escapes_in_base_of(parts, encoding)
    if any(part[3] or part[4] for part in parts):
        table[32:127] = map(chr, range(32, 127))
        has_names = any(part[3] in ("t", "n", "r") for part in parts) or not any(
            table[byte] in old for byte in b"\t\n\r"
        )
        for name in ("tnr" if has_names else "") + "\\" + quote:
            table[_NAMED[name]] = f"\\{name}"
    return table
