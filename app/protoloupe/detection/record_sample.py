"""The messages that stand for an opened stack: the one that it holds, or the first records of its stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Final

from protoloupe.containers import registry
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context, Framing, TextNotation, Wrapper
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import SIGNATURE_SIZE, ContainerTraits
from protoloupe.detection.wire_sample import Payload, Shape, Survey
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_MAX_RECORDS: Final = 64
_UNPACK_BUDGET: Final = 64 << 10  # of packed bytes
_MAX_UNPACKED: Final = 32 << 20


class Sample:
    """The first messages of an opened stack, or its text, by which detection judges it."""

    def __init__(self, stack: Stack, context: Context) -> None:
        self.stack = stack
        self.text: tuple[TextNotation, Rope] | None = None  # where the message is spelled by names
        self._context = replace(context, max_unpacked=min(context.max_unpacked, _MAX_UNPACKED))
        self.messages: Sequence[Payload] = ()
        self._opened_records: list[Stack] = []
        if stack.text is not None:
            containers = (registry.find(layer)[0] for layer in stack.layers)
            self.text = next(each for each in containers if isinstance(each, TextNotation)), stack.text
        elif isinstance(stack.framing, TextNotation):
            self.text = stack.framing, stack.content
        elif stack.framing:
            self.messages = list(self._records(stack.framing))
        else:
            self.messages = [Payload.of(stack.content, is_cut=True)]  # any file may be

    @cached_property
    def shape(self) -> Shape:
        return Survey().shape(self.messages) or Shape()

    @cached_property
    def top_level_names(self) -> frozenset[str]:
        return frozenset(self.text[0].top_level_names(self.text[1]) if self.text else ())

    @cached_property
    def scores(self) -> list[tuple[float, ContainerTraits]]:
        """The containers that fit the content at all, best first, less the last resorts."""
        scored = []
        data = self.stack.content
        head = data.read(0, SIGNATURE_SIZE)
        for traits in registry.CONTAINERS:
            score = 0.0 if traits.is_last_resort else traits.score(data, head)
            if score >= 1:
                return [(score, traits)]
            if score:
                scored.append((score, traits))
        return sorted(scored, key=lambda pair: -pair[0])

    def stated_types(self) -> Sequence[Descriptor]:
        """Those that a header around the message, or around each of the records, may mean."""
        stated = [
            layer.stated_types()
            for stack in (self.stack, *self._opened_records)
            for layer in stack.opened
            if layer.stated_types
        ]
        return [each for each in stated[0] if all(each in others for others in stated)] if stated else ()

    def _records(self, framing: Framing) -> Iterator[Payload]:
        data = self.stack.content
        unpacked = 0
        for frame in islice(frames(framing, data), _MAX_RECORDS):
            if isinstance(frame, Fault):
                if frame.header_size and not self.stack.record_layers:
                    yield Payload.of(data.slice(frame.offset + frame.header_size), is_cut=True)
            elif frame.is_record and not frame.type_name:
                payload = data.slice(frame.payload_start, frame.payload_end)
                if frame.wrapper or self.stack.record_layers:
                    unpacked += payload.size
                try:
                    yield Payload.of(self._opened(payload, frame.wrapper))
                except (FormatError, LimitError):
                    unpacked += _UNPACK_BUDGET // 4
                if self.text or unpacked > _UNPACK_BUDGET:
                    return

    def _opened(self, payload: Rope, wrapper: Wrapper | None) -> Rope:
        record = Stack(wrapper.unwrap(payload, self._context).data if wrapper else payload)
        for layer in self.stack.record_layers:
            if isinstance(container := registry.find(layer)[0], TextNotation):
                self.text = container, record.content
                break
            record = record.push(layer, self._context)
        self._opened_records.append(record)
        return record.content
