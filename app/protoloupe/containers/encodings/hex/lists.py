"""`089601`, `0896 01`, `08,96,1`, `08:96:01`, `{0x08, 0x96, 0x01}`, `<Buffer 08 96 01>`, `X'089601'`.

Between separators a byte may have one digit.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Final

from protoloupe import progress
from protoloupe.containers.encodings import charset
from protoloupe.containers.encodings.hex.spelling import DecodedHex, byte_spellings, repeating_part
from protoloupe.containers.protocols import Problem
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_OPENING: Final = re.compile(r"""\s*+(?:<Buffer |[xX]'|\[\](?:byte|uint8)\{(?=0x)|[\[{(<"']\s*+)?(?:0[xX]|\\x)?""")
# A colon with a blank after it is text format's, as in `10: 15`.
_GAP: Final = r"(?:[\s,;]++|[:-])(?:0[xX])?"
_LIST: Final = re.compile(rf"[0-9a-fA-F]++(?:{_GAP}[0-9a-fA-F]++)*+")
_BYTE_AND_GAP: Final = re.compile(rf"([0-9a-fA-F]{{1,2}})({_GAP}|)")
_SEPARATORS_TO_BLANKS: Final = str.maketrans(",;:-", "    ")
_WORDS_PER_STEP: Final = 50_000


def score(sample: str, is_whole: bool) -> float:
    start, end = charset.list_span(sample, _OPENING)
    match = _LIST.match(sample, start, end)
    if not match or match.end() < end - (0 if is_whole else 32):
        return 0.0
    words = _words(match[0])
    if any(len(word) % 2 for word in words[:-1] if len(word) > 1) and len(set(map(len, words[:-1]))) > 1:
        return 0.0
    if is_whole and len(words[-1]) % 2 and (len(words[-1]) > 1 or len(words) == 1):
        return 0.5 if end - start >= 16 and "," not in sample else 0.3 if end - start > 2 else 0.0
    return 0.7


def read(text: str) -> DecodedHex:
    start, end = charset.list_span(text, _OPENING)
    match = _LIST.match(text, start, end)
    stop = match.end() if match else start
    if stop < end:
        stop += len(text[stop : stop + 80]) - len(text[stop : stop + 80].lstrip(" \t\r\n,;"))
        raise FormatError(f"expected a hex digit at {charset.place(text, stop)}, found {text[stop : stop + 1]!r}")
    body = text[start:end]
    problems: list[Problem] = []
    data = Rope.from_chunks(_decode(body, problems))
    pairs = _BYTE_AND_GAP.findall(body, 0, charset.SAMPLE_SIZE)
    gaps = [gap for _, gap in pairs[:-1]]
    is_separated = bool(gaps) and all(gaps)
    whole_pairs = pairs if len(body) < charset.SAMPLE_SIZE else pairs[:-1]
    is_short = is_separated and any(len(digits) == 1 for digits, _ in whole_pairs)
    digits = byte_spellings(body[: charset.SAMPLE_SIZE], 1 if is_short else 2)
    line_end = next((index for index, gap in enumerate(gaps) if "\n" in gap), None)
    layout = (repeating_part(gaps) or [""]) if line_end is None else gaps[: line_end + 1]
    before, after = text[:start], text[end:]

    def write(edited: Rope) -> Iterator[str]:
        return chain([before], charset.write_list(edited, "hex", digits, layout), [after])

    is_prefixed = before[-2:] in ("0x", "0X")
    note = "0x notation" if is_prefixed else "separated hex bytes" if is_separated else "plain hex"
    return DecodedHex(data, write, note, problems)


def _words(body: str) -> list[str]:
    return body.lower().replace("0x", " ").translate(_SEPARATORS_TO_BLANKS).split()


def _decode(body: str, problems: list[Problem]) -> Iterator[bytes]:
    """A word of one digit is a byte. Longer words join, so that a line may break inside a byte."""
    is_in_runs = len(_words(body[:200] + " 0")[0]) > 2 and "," not in body[:200]
    pending = ""
    start = 0
    while start < len(body):
        progress.report("Reading hex", start, len(body))
        gap = re.compile(r"[\s,;:-]").search(body, start + 4 * _WORDS_PER_STEP)
        end = gap.end() if gap else len(body)
        words = _words(body[start:end])
        if not is_in_runs:
            if odd := next((word for word in words if len(word) > 2 and len(word) % 2), None):
                raise FormatError(f"{odd[:20]!r} is not a byte in hex: it has an odd number of digits")
            words = [word.zfill(2) for word in words]
        digits = pending + "".join(words)
        pending = digits[len(digits) & ~1 :]
        yield bytes.fromhex(digits[: len(digits) & ~1])
        start = end
    if pending:
        problems.append(Problem("the hex text is cut off: it has an odd number of digits"))
