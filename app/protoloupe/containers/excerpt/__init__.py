"""`excerpt[:N]`: a message that is spelled somewhere in a text, such as a log line, code, JSON or a cURL command.

`candidates.py` finds the places, and N counts them from 1. The content is the bytes, so `excerpt:2` needs no `base64`
after it. A save writes them in the same notation, and keeps the text around them but for a count of the bytes.
"""

import re
from contextlib import suppress
from typing import Final

from protoloupe.containers.encodings import charset
from protoloupe.containers.excerpt import candidates
from protoloupe.containers.excerpt.candidates import Run, SpelledMessage
from protoloupe.containers.plausibility import ENOUGH_BITS, message_bits
from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.storage.rope import Rope

MAX_TEXT_SIZE: Final = 8_000_000

_LABEL: Final = re.compile(r"([A-Za-z_][\w.-]++)[^\w\n]{0,8}(?:0?[xX]\W?)?\Z")


class Excerpt(Wrapper):
    """The container whose content is one of the messages that a text spells."""

    def score(self, data: Rope) -> float:
        try:
            found = candidates.find(_text_of(data), is_quick=True) if data.size <= MAX_TEXT_SIZE else ()
        except FormatError:
            return 0.0
        return 0.0 if not found else 0.8 if found[0].bits >= ENOUGH_BITS else 0.5

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if data.size > MAX_TEXT_SIZE:
            raise LimitError(f"a text of {data.size:,} bytes is past the limit of 8 MB for finding a message in it")
        text = _text_of(data)
        argument = context.argument.strip()
        found = candidates.find(text, is_quick=True)
        if "@" not in argument and not (found and argument in ("", *map(str, range(len(found) + 1)))):
            found = candidates.find(text, is_quick=False)
        run = _choose(text, found, argument, context)
        opened = run.open(text)
        before, after = text[: run.start], text[run.end :]

        def repack(edited: Rope) -> Rope:
            start, end = charset.with_counts(before, after, opened.data.size, edited.size)
            new = start + opened.repack(edited).read().decode() + end
            if not ((again := _at_offset(new, run.notation, run.start)) and again.open(new).data.equals(edited)):
                raise EditError("the edited message would not be found again in its text; export it instead")
            return charset.write_text([new], data)

        problems = list(opened.problems)
        if candidates.LEFT_OUT.match(after):
            problems.append(Problem(f"only the first {opened.data.size:,} bytes were printed"))
        others = {f"{self.name}:{at}": each for at, each in enumerate(found, 1) if each.run != run}
        return Unwrapped(
            opened.data,
            repack,
            problems,
            _described(text, run, opened.data.size),
            choices=list(others),
            choice_notes={name: _described(text, each.run, each.size) for name, each in others.items()},
            lasting_name=f"{self.name}:{run.notation}@{run.start}",  # an edit may leave too little to be counted
        )

    def wrap(self, data: Rope, context: Context) -> Rope:
        raise FormatError("an excerpt cannot be written around a message, as it does not say what the other text is")


def _text_of(data: Rope) -> str:
    return "".join(charset.read_text(data, "text"))


def _choose(text: str, found: tuple[SpelledMessage, ...], argument: str, context: Context) -> Run:
    notation, _, offset = argument.partition("@")
    if notation in candidates.NOTATIONS and re.fullmatch("[0-9]{1,9}", offset):
        if run := _at_offset(text, notation, int(offset)):
            return run
        raise FormatError(f"the text has nothing for excerpt:{argument}")
    if not found:
        raise FormatError("no base64, hex, list of bytes or escaped string in the text seems to hold a message")
    if not argument:
        fit = context.type_fit if found[1:] else None
        return max(found, key=lambda each: (fit(each.run.open(text).data) if fit else 0, each.is_body)).run
    if argument not in map(str, range(1, len(found) + 1)):
        raise FormatError(f"there is no excerpt:{argument}; the last in the text is excerpt:{len(found)}")
    return found[int(argument) - 1].run


def _at_offset(text: str, notation: str, start: int) -> Run | None:
    """Of the runs that start there, the one that is most like a message."""
    readable = {}
    for run in candidates.runs_near(text, notation, start):
        with suppress(FormatError):
            readable[run] = min(message_bits(run.open(text).data), 2 * ENOUGH_BITS), run.end
    return max(readable, key=readable.__getitem__, default=None)


def _described(text: str, run: Run, size: int) -> str:
    label = _LABEL.search(text, max(run.start - 60, 0), run.start)
    after = f", after {label[1]}" if label else ""
    return f"{size:,} bytes as {run.title} at {charset.place(text, run.start)}{after}"
