"""The layers `text` and `json`.

An opened layer keeps its original bytes and the wire bytes that they spell. Spans of text are found again on a save,
and only along the paths that changed.
"""

from __future__ import annotations

import codecs
import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final

import webencodings

from protoloupe.containers.encodings.charset import BOMS, bom_of
from protoloupe.containers.protocols import Context, Unwrapped, Wrapper
from protoloupe.errors import FormatError, LimitError
from protoloupe.notation import SAMPLE_SIZE, reader_class, sample_text, write_message
from protoloupe.notation.context import TITLES, NotationName
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.wire import faults

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.notation.names.sample import SampledName

MAX_TEXT_SIZE: Final = 100_000_000

# Comments, a Markdown fence or an array around the object. These fit well enough for the reader to say what is wrong.
_NEARLY_JSON: Final = r"(?>(?:(?://|#|```)[^\r\n]*+|/\*[\s\S]*?\*/|\[)\s*+)*+"
_ONLY_COMMENTS: Final = r"(?>\s*+#[^\r\n\x00-\x08]*+)++\s*+"  # an empty message, as when its last field is deleted
_CONTROL_CHARACTERS: Final = r"[\x00-\x08\x0e-\x1f]"
_BROKEN: Final = 0.45  # the score of text format with an early error: below that of a message in a log line
_NO_FIELD: Final = ("#", "//", "/*", "```", "}", ">", "]")  # starts of lines that say nothing either way
_YAML_LINE: Final = r"\w+\s*:\s*(?!true|false)[a-z][\w.-]*"
_FIELD_START: Final = r"""[a-z_]\w*\s*(?::\s*["']|:?\s*\{)"""
_FIELD_VALUE: Final = r"""(?::\s*(?:["'].*["']|\[.*\]|[\w.+-]+)|:?\s*[{<\[])"""
_FIELD_LINE: Final = rf"[A-Za-z_]\w*\s*{_FIELD_VALUE}[\s,;}}]*(?:\w+\s*(?::\s|{{).*|#.*)?"


def may_be_text(data: Rope) -> bool:
    head = data.read(0, 256)
    if head.startswith(BOMS):
        return True
    if not head or re.search(_CONTROL_CHARACTERS.encode(), head):
        return False
    # A tab, newline or return is also the tag of field 1.
    return not (head[0] in b"\t\n\r" and data.size <= SAMPLE_SIZE and faults.first_fault(data.read()) is None)


def decoded_text(data: Rope, notation: NotationName) -> tuple[str, codecs.CodecInfo]:
    if data.size > MAX_TEXT_SIZE:
        raise LimitError(
            f"the {TITLES[notation]} has {data.size:,} bytes, past the limit of {MAX_TEXT_SIZE // 1_000_000} MB"
        )
    try:
        text, encoding = webencodings.decode(data.read(), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FormatError(
            f"line {line}: the {TITLES[notation]} is not valid {error.encoding.upper()}; save it as UTF-8"
        ) from None
    return text, encoding.codec_info


class NotationLayer(Wrapper):
    """A container that reads text format or JSON as wire bytes, and patches the text on a save."""

    def __init__(self, notation: NotationName, *, one_line: bool = False) -> None:
        self.name = notation
        self._notation = notation
        self._one_line = one_line

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        notation = self._notation
        text, encoding = decoded_text(data, notation)
        reader = reader_class(notation)(text, context, is_strict=False)
        wire, notes = reader.read(), reader.notes()
        bom = bom_of(data)

        def repack(edited: Rope) -> Rope:
            from protoloupe.notation.patch.patcher import patch_text

            new_wire = edited.read()
            if new_wire == wire:
                return data
            has_unknown = any(note.kind.is_left_out for note in notes)
            patched = patch_text(decoded_text(data, notation)[0], wire, new_wire, context, notation, has_unknown)
            self._require_same(patched, new_wire, context)
            return Rope(bom + encoding.encode(patched)[0])

        note = f"{encoding.name.upper()} with a BOM" if bom else ""
        own = context.message_type if has_own_names(context.message_type) else None
        reopen = functools.partial(self._unwrap_by_own_names if own else self.unwrap, context=context)
        return Unwrapped(Rope(wire), repack, notes, note, reopen=reopen, own_type=own)

    def _unwrap_by_own_names(self, data: Rope, context: Context) -> Unwrapped:
        from protoloupe.notation.names.own_type import own_type

        descriptor = own_type(self.all_names(data), self._notation, like=context.message_type)
        return self.unwrap(data, replace(context, message_type=descriptor))

    def _require_same(self, patched: str, wire: bytes, context: Context) -> None:
        """Read a patched text again, so that no fault in the patcher reaches a file."""
        from protoloupe.notation.patch.verify import first_mismatch

        refusal = f"the edit cannot be saved as {TITLES[self._notation]}"
        try:
            found = reader_class(self._notation)(patched, context, is_strict=False).read()
        except FormatError as error:
            raise FormatError(f"{refusal}: the new text would not parse ({error})") from None
        if (place := first_mismatch(wire, found, context, self._notation)) is not None:
            raise FormatError(f"{refusal}: {place} would read back as another value")

    def read_with_unknown(self, data: Rope, context: Context) -> bytes:
        """The wire bytes, with what the schema lacks kept in each message under `UNKNOWN_NAME_NUMBER`."""
        text = decoded_text(data, self._notation)[0]
        return reader_class(self._notation)(text, context, is_strict=False, keeps_unknown=True).read()

    def wrap(self, data: Rope, context: Context) -> Rope:
        losses: list[str] = []
        texts = write_message(data, context, self._notation, losses=losses, one_line=self._one_line)
        wrapped = Rope.from_chunks(text.encode() for text in texts)
        if losses:
            raise FormatError(f"{TITLES[self._notation]} cannot hold {losses[0]}")
        return wrapped

    def rank(self, data: Rope, types: Sequence[Descriptor]) -> list[tuple[Descriptor, int, int]]:
        from protoloupe.notation.names.sample import rank_types

        return rank_types(_sampled_names(sample_text(data), self._notation), self._notation, types)

    def top_level_names(self, data: Rope) -> Collection[str]:
        from protoloupe.notation.names.sample import message_names

        levels = message_names(_sampled_names(sample_text(data), self._notation), self._notation)
        return [name for level in levels for name in level.children]

    def all_names(self, data: Rope) -> SampledName:
        from protoloupe.notation.names.sample import sample_names

        return sample_names(decoded_text(data, self._notation)[0].replace("\x1e", " "), self._notation).root


@functools.lru_cache(1)  # detection asks about one text several times
def _sampled_names(text: str, notation: NotationName) -> SampledName:
    from protoloupe.notation.names.sample import sample_names

    return sample_names(text, notation, 3000).root


class TextLayer(NotationLayer):
    """A message in text format."""

    def __init__(self) -> None:
        super().__init__("text")

    def score(self, data: Rope) -> float:
        return text_score(data)


def text_score(data: Rope) -> float:
    """Text with a syntax error still fits, so that opening it gives the error's line."""
    if not (may_be_text(data) or _has_few_controls(data.read(0, 256))):
        return 0.0
    sample = sample_text(data)
    if data.size <= SAMPLE_SIZE and re.fullmatch(_ONLY_COMMENTS, sample):
        return 0.0 if faults.first_fault(data.read()) is None else 0.6
    if re.search(_CONTROL_CHARACTERS, sample):  # a NUL or a terminal's colour code, or else binary data
        is_message = data.size > SAMPLE_SIZE or faults.first_fault(data.read()) is None
        is_text = not is_message and _has_few_controls(sample.encode()) and _looks_like_text_format(sample)
        return _BROKEN if is_text else 0.0
    if re.fullmatch(r"\s*[\da-fA-F:]+\s*", sample):
        return 0.0
    return _score_by_names(sample, is_whole=data.size <= SAMPLE_SIZE)


def _score_by_names(sample: str, *, is_whole: bool) -> float:
    """How much of the start of a text reads as the fields of text format."""
    from protoloupe.notation.grammar import DEBUG_MARK
    from protoloupe.notation.names.sample import sample_names

    names = sample_names(sample, "text", 200)
    is_cut_by_sample = not is_whole and sample.count("\n", names.end) < 2
    if DEBUG_MARK.match(sample) or (names.members and (names.is_whole or (is_cut_by_sample and names.has_structure))):
        return 0.9
    if names.members > 1 and (names.has_structure or names.members > 3):
        return 0.6
    return _BROKEN if _looks_like_text_format(sample) else 0.0


def _has_few_controls(data: bytes) -> bool:
    """Whether it starts as text does, and at most one byte in 20 is a control character."""
    count = len(re.findall(_CONTROL_CHARACTERS.encode(), data))
    return bool(count and re.match(rb"#|[a-z_]\w+\s*[:{]", data)) and 20 * count <= len(data)


def _looks_like_text_format(sample: str) -> bool:
    """For a text whose syntax fails at once: whether it starts as a field does, or most of its lines are fields."""
    lines = [line for line in map(str.strip, sample[:4096].splitlines()) if line and not line.startswith(_NO_FIELD)]
    if "\ufffd" in sample[:-3] or not lines:
        return False
    if len(lines) <= 2 and re.match(_FIELD_START, lines[0]):
        return True
    fields = [line for line in lines if re.fullmatch(_FIELD_LINE, line) and not re.fullmatch(_YAML_LINE, line)]
    return 2 * len(fields) >= len(lines)


class JsonLayer(NotationLayer):
    """A message in JSON."""

    def __init__(self, *, one_line: bool = False) -> None:
        super().__init__("json", one_line=one_line)

    def score(self, data: Rope) -> float:
        if not may_be_text(data):
            return 0.0
        sample = sample_text(data, 4096)
        match = re.match(rf'\s*+({_NEARLY_JSON})\{{\s*(?:"[^"\n]*"\s*:|\}}\s*(?:\{{|\Z))', sample)
        if not match or re.search(_CONTROL_CHARACTERS, sample):
            return 0.0
        return 0.6 if match[1] else 0.9
