"""The layers of one file or field, opened from the outside in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.protocols import Context, Framing, Problem, TextNotation, Unwrapped
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

# The layers that a source opens in all its entries. The others need a type, or state one.
_OPENED_AT_ONCE: Final = (ContainerKind.COMPRESSION, ContainerKind.ENCODING, ContainerKind.FRAMING)


@dataclass(frozen=True)
class Stack:
    """The opened layers of one file or field.

    `data` is what the hex pane shows and edits change: the output of the last layer that transforms bytes.
    A header such as `slice` shares its parent's bytes, and only moves the `margins` of the content.
    """

    data: Rope
    layers: tuple[str, ...] = ()
    opened: tuple[Unwrapped, ...] = ()  # one for each layer before the framing, and for a framing that recodes its text
    margins: tuple[int, int] = (0, 0)
    framing: Framing | None = None
    record_layers: tuple[str, ...] = ()  # those after the framing, which apply to each record
    text: Rope | None = None  # where the last layer is text format or JSON, the text as it was opened or typed
    doubt: str = ""  # for the user, where detection chose between two readings
    as_opened: Stack | None = None  # where a typed text has taken the place of the file's

    @property
    def content(self) -> Rope:
        """The message or the stream."""
        return self.data.slice(self.margins[0], self.data.size - self.margins[1])

    @property
    def transforms(self) -> tuple[str, ...]:
        """The layers that lie between the outer bytes and `data`."""
        count = len(self.opened)
        while count and self.opened[count - 1].within:
            count -= 1
        return self.layers[:count]

    @property
    def lasting_layers(self) -> tuple[str, ...]:
        """Names that open the same content after it was edited."""
        lasting = [layer.lasting_name or name for name, layer in zip(self.layers, self.opened, strict=False)]
        return (*lasting, *self.layers[len(lasting) :])

    @property
    def part_name(self) -> str:
        """Of the member or column that is open, where the file has others."""
        return next((layer.note for layer in reversed(self.opened) if layer.choices), "")

    @property
    def problems(self) -> list[Problem]:
        return [problem for layer in self.opened for problem in layer.problems]

    def push(self, layer: str, context: Context) -> Stack:
        """Open one more layer, inside all the others."""
        container, argument = registry.find(layer)
        layers = (*self.layers, f"{container.name}:{argument}" if argument else container.name)
        if self.layers and context.path:
            context = replace(context, path=None)
        if self.framing:
            return self._within_records(self.framing, layers, replace(context, argument=argument))
        content = self.content
        if not isinstance(container, Framing):
            unwrapped = container.unwrap(content, replace(context, argument=argument))
            return self._through(unwrapped, layers, content if isinstance(container, TextNotation) else None)
        recoded = container.recode(content)
        return replace(self._through(recoded, layers, None) if recoded else self, layers=layers, framing=container)

    def _within_records(self, framing: Framing, layers: tuple[str, ...], context: Context) -> Stack:
        traits = registry.traits_of(layers[-1])
        is_at_once = traits.kind in _OPENED_AT_ONCE and not self.record_layers
        if not (each := framing.unwrap_each(self.content, traits.container, context) if is_at_once else None):
            return replace(self, layers=layers, record_layers=(*self.record_layers, layers[-1]))
        return replace(self._through(each, layers, None), record_layers=(traits.notation,) if traits.notation else ())

    def _through(self, unwrapped: Unwrapped, layers: tuple[str, ...], text: Rope | None) -> Stack:
        opened = (*self.opened, unwrapped)
        if unwrapped.within is None:
            return Stack(unwrapped.data, layers, opened, framing=unwrapped.framing, text=text, doubt=self.doubt)
        start, end = unwrapped.within
        margins = (self.margins[0] + start, self.margins[1] + self.content.size - end)
        return Stack(self.data, layers, opened, margins, doubt=self.doubt)

    def with_text(self, text: Rope) -> Stack:
        """The same layers around another text. Raises FormatError if it cannot be read."""
        first = self.as_opened or self
        for known in (first, self):
            if known.text is not None and known.text.equals(text):
                return known
        if self.text is None or not (reopen := first.opened[-1].reopen):
            raise FormatError("the document is no longer read as text format or JSON")
        layer = reopen(text)
        return replace(self, data=layer.data, opened=(*self.opened[:-1], layer), text=text, as_opened=first)

    def push_all(self, layers: Sequence[str], context: Context) -> Stack:
        stack = self
        for layer in layers:
            stack = stack.push(layer, context)
        return stack

    def pack(self, data: Rope, *, mending: bool = False, depth: int = 0) -> Rope:
        """The outer bytes for an edited version of `data`; or with a `depth`, those inside so many layers."""
        for layer in reversed(self.opened[depth : len(self.transforms)]):
            data = layer.mend(data) if mending and layer.mend else layer.repack(data)
        return data


def open_stack(data: Rope, layers: Sequence[str], context: Context) -> Stack:
    return Stack(data).push_all(layers, context)


def wrap_message(message: Rope, layers: Sequence[str], context: Context) -> Rope:
    """Write new layers, outermost first, around one message. A framing makes it a stream of one record."""
    for layer in reversed(layers):
        container, argument = registry.find(layer)
        message = container.wrap(message, replace(context, argument=argument))
    return message


def split_layers(text: str) -> tuple[str, ...]:
    """Read a list such as `gzip, delimited`, or `none`."""
    names = tuple(name.strip() for name in text.split(",") if name.strip())
    if not names:
        raise FormatError("name at least one layer, or none")
    return () if [name.lower() for name in names] == ["none"] else names
