"""Text format and JSON: readers into wire bytes, writers from them, and a patcher that saves edits in place.

Detection imports this package for every file that is opened, so its modules load on first use.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from protoloupe.notation.base_reader import Reader
    from protoloupe.notation.base_writer import Writer
    from protoloupe.notation.context import JsonOptions, NotationName, TypeContext
    from protoloupe.storage.rope import Rope

SAMPLE_SIZE: Final = 64 << 10


def sample_text(data: Rope, size: int = SAMPLE_SIZE) -> str:
    """The start of some bytes as text, in the encoding that their BOM names or else UTF-8."""
    import webencodings

    return str(webencodings.decode(data.read(0, size), "utf-8", errors="replace")[0])


def write_message(
    data: Rope,
    context: TypeContext,
    notation: NotationName,
    *,
    losses: list[str] | None = None,
    one_line: bool = False,
    by_number: bool = False,
    options: JsonOptions | None = None,
) -> Iterator[str]:
    """Spell what Google's runtime reads from the bytes. Unless `one_line`, each line ends with a newline.

    What the notation cannot hold is left out, and appended to `losses` as "path: what" while the text is consumed.
    With `by_number` or no `losses`, text format writes the fields that the schema lacks by number.
    """
    from protoloupe.notation.context import PLAIN_JSON
    from protoloupe.notation.field_names import root_layout
    from protoloupe.notation.large_payload import payload_of

    writer = writer_class(notation)(
        context,
        losses,
        by_number=by_number or losses is None,
        options=options if options and notation == "json" else PLAIN_JSON,
    )
    return writer.document(root_layout(context), payload_of(data), one_line)


def read_message(text: str, context: TypeContext, notation: NotationName) -> bytes:
    """The wire bytes, in the text's order. An unknown or repeated name is a FormatError with its line and column."""
    return reader_class(notation)(text.removeprefix("\ufeff"), context, is_strict=True).read()


def reader_class(notation: NotationName) -> type[Reader]:
    if notation == "json":
        from protoloupe.notation.json.reader import JsonReader

        return JsonReader
    from protoloupe.notation.text.reader import TextReader

    return TextReader


def writer_class(notation: NotationName) -> type[Writer]:
    if notation == "json":
        from protoloupe.notation.json.writer import JsonWriter

        return JsonWriter
    from protoloupe.notation.text.writer import TextWriter

    return TextWriter
