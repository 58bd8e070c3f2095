"""The places in a text that spell a message.

Each notation has a pattern for its runs. A run counts if its bytes give enough evidence of a message, so ids, hashes
and words do not. Where none does, less is asked of a run that is set off as data, as by quotes or brackets.
"""

import functools
import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.encodings import charset
from protoloupe.containers.excerpt import byte_lists, quoting
from protoloupe.containers.plausibility import ENOUGH_BITS, message_bits
from protoloupe.containers.probe import Soundness, examine
from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

MAX_CANDIDATES: Final = 100
LEFT_OUT: Final = re.compile(r"[\s,]*+(?:\.\.\.|…)\s*+(?:\d++ more|[\]>)}]|\+\d)")  # after the bytes that were printed

_FAINT: Final = 7.0
_QUICK_REACH: Final = 64_000
_QUICK_RUNS: Final = 300  # of each notation
_MAX_PIECES: Final = 16
_MAX_SHIFT: Final = 8  # of a run, when a count before it changes
_MAX_TOKEN: Final = 64  # the most that a search which stops inside a run may leave of it
_NAMED_BITS: Final = 5.0
_MAX_WRAPPING: Final = 24  # characters around a list that is all that the text is about
_CONTEXT: Final = Context(Registry(), max_unpacked=16 << 20)
_BASE64_WORD: Final = rf"(?:[A-Za-z0-9+/_-]++|{quoting.ESCAPED_SIGN})++"
_BASE64_LINE_END: Final = rf"(?<=[A-Za-z0-9+/_-]{{8}}){quoting.LINE_BREAK}(?=[A-Za-z0-9+/_-]++(?![:.]))"
_ESCAPES: Final = r"\\[nrt]|\\u[0-9a-fA-F]{4}|\^?%\^?[0-9a-fA-F]{2}|&#?\w{1,8};|\x1b\[[\d;]*+m"
_HEX_PAIR: Final = r"[0-9a-fA-F]{2}"
_DUMP_LINE: Final = r"[ \t]*+(?:0x)?[0-9a-fA-F]{4,16}:?[ \t]++[0-9a-fA-F]{2}[^\r\n]*+"
_PLAIN_WORD: Final = re.compile(r"[A-Z]?[a-z_-]*+|[A-Z]*+[_-][A-Z_-]*+")
_OPENS_DATA: Final = re.compile(r"""(?:["'`\[{(<>|]\s*+|-bin:\s*+|0[xX]|\\x)\Z""")
_BODY_OPTION: Final = re.compile(r"\s(?:--data(?:-raw|-binary|-ascii)?|-d)[\s=]++\S{0,2}\Z")
_NAMES_DATA: Final = re.compile(
    r"(?i)(?:payload|data|body|proto(?:buf)?|pb|bin|b(?:ase)?64|hex|bytes|blob|raw|msg|message|"
    r"req(?:uest)?|resp(?:onse)?)\W{1,6}\Z"
)
_NAMES_BYTES: Final = re.compile(r"(?i)byte|buffer|u(?:int)?8")


class Run(NamedTuple):
    """A range of a text that may spell bytes in one notation."""

    notation: str
    start: int
    end: int

    @property
    def title(self) -> str:
        return NOTATIONS[self.notation].title

    def open(self, text: str) -> Unwrapped:
        """Its bytes, and how to write the UTF-8 of the run for others. Raises FormatError if it spells none."""
        return NOTATIONS[self.notation].open(text[self.start : self.end], text[max(self.start - 80, 0) : self.start])


class SpelledMessage(NamedTuple):
    """A run that spells a message."""

    run: Run
    size: int
    bits: float
    is_body: bool  # of a cURL command


class _Notation(NamedTuple):
    title: str
    pattern: str  # of a run, which is its group 1
    open: Callable[[str, str], Unwrapped]  # from the run and the text before it
    gap: str = ""  # where a run may be cut, as it may have taken in its neighbours
    has_pieces: bool = False  # at any gap, and not only at the first or the last


def _by_layer(name: str) -> Callable[[str, str], Unwrapped]:
    def open_run(run: str, before: str) -> Unwrapped:
        return registry.traits_of(name).wrapper.unwrap(Rope(run.encode()), _CONTEXT)

    return open_run


# Of two runs that overlap and give the same evidence, the earlier notation is taken.
NOTATIONS: Final = {
    "string": _Notation("an escaped string", quoting.STRING, quoting.in_any_quotes(_by_layer("hex"))),
    "strings": _Notation("an escaped string", quoting.JOINED_STRINGS, _by_layer("hex")),
    "escapes": _Notation("an escaped string", quoting.BARE_ESCAPES, _by_layer("hex"), " ++", has_pieces=True),
    "cmd": _Notation("a string for cmd", quoting.CMD_BODY, quoting.open_cmd_string),
    "dump": _Notation("a hex dump", rf"(?m)^({_DUMP_LINE}(?:\r?\n{_DUMP_LINE})*+)", _by_layer("hex")),
    "list": _Notation("a list of bytes", byte_lists.LIST, byte_lists.open_list, r"[\s,]++"),
    "hex": _Notation("hex", rf"(?:0[xX]|\\x|\b)((?:{_HEX_PAIR}){{2,}}+)(?:\b|(?=.\Z))", _by_layer("hex")),
    "pairs": _Notation(
        "hex",
        rf"\b((?:{_HEX_PAIR})++([ :-])(?:{_HEX_PAIR})++(?:\2(?:{_HEX_PAIR})++\b)*+)\b",
        _by_layer("hex"),
        "[ :-]",
    ),
    "digits": _Notation("hex", r"\[([0-9a-fA-F]{1,2}(?:, ?[0-9a-fA-F]{1,2})++)\]", _by_layer("hex")),
    "base64": _Notation(
        "base64",
        rf"((?=[\w+/]|{quoting.ESCAPED_SIGN}){_BASE64_WORD}(?:{_BASE64_LINE_END}{_BASE64_WORD})*+"
        rf"(?:=|{quoting.ESCAPED_PADDING}){{0,2}})|{_ESCAPES}",
        quoting.with_escaped_signs(_by_layer("base64")),
        rf"{quoting.LINE_BREAK}|/",
        has_pieces=True,
    ),
    "percent": _Notation("percent-encoded bytes", r"(?<![\w%.~+-])((?=[\w.~+-]*+%[01])[\w.~+%-]++)", _by_layer("url")),
}


@functools.lru_cache(1)  # detection asks, then the layer is opened
def find(text: str, *, is_quick: bool) -> tuple[SpelledMessage, ...]:
    """In the order of the text. A quick search, as for detection, takes only the first runs near the start."""
    reach, most = (_QUICK_REACH, _QUICK_RUNS) if is_quick else (len(text), None)
    found: list[SpelledMessage] = []
    strong_count = 0
    for notation in NOTATIONS:
        for cuts in islice(_runs(text, notation, reach), most):
            progress.report("Looking for a message", cuts[0].start, len(text))
            for run in cuts:
                if candidate := _judged(text, run):
                    found.append(candidate)
                    strong_count += candidate.bits >= ENOUGH_BITS
                    if run is cuts[0] and candidate.bits >= 2 * ENOUGH_BITS:
                        break
            if strong_count >= 4 * MAX_CANDIDATES:
                break
    kept: list[SpelledMessage] = []
    for candidate in sorted(found, key=lambda each: (-min(each.bits, 2 * ENOUGH_BITS), -each.size)):
        is_apart = all(each.run.end <= candidate.run.start or candidate.run.end <= each.run.start for each in kept)
        if is_apart and (candidate.bits >= ENOUGH_BITS or not strong_count):
            kept.append(candidate)
    return tuple(sorted(kept, key=lambda each: each.run.start)[:MAX_CANDIDATES])


def runs_near(text: str, notation: str, start: int) -> list[Run]:
    """The runs that start nearest to an offset, whatever they spell."""
    runs = [
        run
        for name, each in NOTATIONS.items()
        if each.title == NOTATIONS[notation].title  # a save writes joined strings as one
        for cuts in takewhile(lambda cuts: cuts[0].start <= start + _MAX_SHIFT, _runs(text, name, len(text)))
        for run in cuts
        if abs(run.start - start) <= _MAX_SHIFT
    ]
    least = min((abs(run.start - start) for run in runs), default=0)
    return [run for run in runs if abs(run.start - start) == least]


def _runs(text: str, name: str, reach: int) -> Iterator[list[Run]]:
    """Each run, followed by the shorter ones that it may stand for."""
    notation = NOTATIONS[name]
    pattern = re.compile(notation.pattern)
    for match in pattern.finditer(text, 0, reach):
        whole = pattern.match(text, match.start()) if reach - _MAX_TOKEN < match.end(1) <= reach < len(text) else match
        if not whole or len(whole[1] or "") < 3 or _PLAIN_WORD.fullmatch(whole[1]):
            continue
        if name == "base64" and whole[1] == whole[1].lower():
            continue
        yield [Run(name, *span) for span in _spans_within(text, notation, *whole.span(1))]


def _spans_within(text: str, notation: _Notation, start: int, end: int) -> list[tuple[int, int]]:
    """A run's own range, and then the shorter ones that begin and end at its gaps."""
    gaps = [gap.span() for gap in re.compile(notation.gap).finditer(text, start, end)] if notation.gap else []
    starts, ends = [start, *(gap[1] for gap in gaps)], [*(gap[0] for gap in gaps), end]
    spans = [(start, end)]
    is_loose = len(gaps) < charset.SAMPLE_SIZE and not _OPENS_DATA.search(text, max(start - 8, 0), start)
    if gaps and (notation.has_pieces or is_loose):
        spans += [(starts[1], end), (start, ends[-2])]
    if notation.has_pieces and len(gaps) < _MAX_PIECES:
        spans += [*((start, each) for each in reversed(ends)), *zip(starts, ends, strict=True)]
    return [span for span in dict.fromkeys(spans) if span[0] < span[1]]


def _judged(text: str, run: Run) -> SpelledMessage | None:
    try:
        opened = run.open(text)
    except (FormatError, LimitError):
        return None
    data = opened.data
    spelled, before = text[run.start : run.end], text[max(run.start - 80, 0) : run.start]
    if data.size > 8 and _is_abridged(text, run, before):
        return SpelledMessage(run, data.size, ENOUGH_BITS, False) if examine(data) >= Soundness.CUT_OFF else None
    bits = message_bits(data) if data.size > 1 else 0.0
    if bits < _FAINT or (opened.problems and examine(data) is not Soundness.CUT_OFF):
        return None
    is_named = bool(_NAMES_DATA.search(before)) and run.notation != "list"
    if not is_named and _may_be_plain_numbers(spelled, before, data):
        is_alone = len(text) - len(spelled) <= _MAX_WRAPPING and _OPENS_DATA.search(before)
        return SpelledMessage(run, data.size, _FAINT, False) if is_alone else None
    if run.notation == "base64" and data.size < 12 and opened.repack(data).read().decode() != spelled:
        return None  # a word, whose last letter has bits that no encoder sets
    if is_named:
        bits += _NAMED_BITS
    if bits < ENOUGH_BITS and not _is_set_off(spelled, before):
        return None
    return SpelledMessage(run, data.size, bits, bool(_BODY_OPTION.search(before)))


def _is_abridged(text: str, run: Run, before: str) -> bool:
    """Whether it is the start of some bytes whose printer left out the rest."""
    return bool(LEFT_OUT.match(text, run.end) and _NAMES_BYTES.search(before))


def _may_be_plain_numbers(spelled: str, before: str, data: Rope) -> bool:
    """Counts, sizes and dates are small numbers in a row, and so is a message of varints."""
    return not (re.search(r"[A-Za-z\\]", spelled) or _NAMES_BYTES.search(before) or _has_payload(data))


def _is_set_off(spelled: str, before: str) -> bool:
    """Whether its own signs, or a quote or bracket before it, mark a run as data."""
    is_enclosed = _OPENS_DATA.search(before) and not re.fullmatch("[A-Z]+", spelled)
    return bool(is_enclosed or re.search(r"[=%\\]|0x", spelled))


def _has_payload(data: Rope) -> bool:
    try:
        fields = codec.decode_fields(data.read(0, charset.SAMPLE_SIZE))
        return any(each.wire_type == codec.LENGTH_DELIMITED and each.end - each.payload_start > 1 for each in fields)
    except FormatError:  # a long message, or one in more layers
        return True
