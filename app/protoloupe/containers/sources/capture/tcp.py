"""TCP reassembly: each direction's bytes once and in order, with word of any that the capture lacks."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from typing import Final, Protocol

from protoloupe import progress
from protoloupe.containers.sources.capture.segments import Segment

_FIN, _SYN, _RESET, _ACK = 0x01, 0x02, 0x04, 0x10
_HALF: Final = 1 << 31
_MASK: Final = (1 << 32) - 1
_MAX_WAITING: Final = 48 << 20  # in all connections; past it, what they wait for counts as missing
_SEGMENT_COST: Final = 200  # bytes of memory beside the payload


class Conversation(Protocol):
    """What reads one connection. Side 0 is the end that the capture shows first."""

    @property
    def takes_turns(self) -> bool:
        """Whether a side's bytes can be understood only after all that the other sent before."""

    def opened(self, side: int) -> None:
        """This side is read from its first byte."""

    def receive(self, side: int, data: bytes, time: int) -> None: ...

    def missed(self, side: int, size: int) -> None: ...

    def ended(self, side: int, *, is_closed: bool) -> None:
        """No more comes from this side: it closed the connection, or else the capture has no more."""


class _Flow:
    """One direction of a connection."""

    __slots__ = ("conversation", "first", "is_ended", "peer", "position", "side", "time", "waiting")
    peer: _Flow

    def __init__(self, conversation: Conversation, side: int) -> None:
        self.conversation = conversation
        self.side = side
        self.first: int | None = None  # the sequence number of the first byte
        self.position = 0  # of the next byte, counted from there, so that it never wraps
        self.time = 0
        self.waiting: list[tuple[int, int, bytes, int, int]] = []  # a heap of segments that came early
        self.is_ended = False

    def position_of(self, sequence: int) -> int:
        return self.position + ((sequence - (self.first or 0) - self.position + _HALF) & _MASK) - _HALF

    def take(self, position: int, time: int, payload: bytes, uncaptured: int, closes: int) -> None:
        """Pass on what is new in a segment."""
        if self.is_ended:
            return
        if position > self.position:
            self.conversation.missed(self.side, position - self.position)
            self.position = position
        end = position + len(payload)
        if end > self.position:
            self.time = max(time, self.time)  # bytes that came early count from when those before them came
            self.conversation.receive(self.side, payload[self.position - position :], self.time)
            self.position = end
        if end + uncaptured > self.position:
            self.conversation.missed(self.side, end + uncaptured - self.position)
            self.position = end + uncaptured
        if closes:
            self.end(is_closed=True)

    def end(self, *, is_closed: bool) -> None:
        if not self.is_ended:
            self.is_ended = True
            self.conversation.ended(self.side, is_closed=is_closed)


class Reassembler:
    """Sorts segments into connections, and gives each connection's bytes to a conversation of its own."""

    def __init__(self, new_conversation: Callable[[bytes], Conversation]) -> None:
        self._new_conversation = new_conversation  # from side 0's addresses and ports
        self._flows: dict[bytes, _Flow] = {}
        self._stalled: dict[_Flow, None] = {}
        self._waiting_size = 0

    def read(self, segments: Iterable[Segment]) -> None:
        for time, key, sequence, acknowledged, flags, payload, uncaptured in segments:
            flow = self._flows.get(key) or self._connect(key)
            if flags & _SYN:
                sequence = (sequence + 1) & _MASK
                flow = self._synchronise(flow, key, sequence)
            if flags & _RESET or not (payload or uncaptured or flags & _FIN):
                continue
            if flow.first is None:
                flow.first = sequence
            if flow.peer.waiting and flags & _ACK and flow.conversation.takes_turns:
                self._drain(flow.peer, flow.peer.position_of(acknowledged))  # it arrived, so it will not be sent again
            position = flow.position_of(sequence)
            if position > flow.position:
                self._wait(flow, (position, time, payload, uncaptured, flags & _FIN))
            else:
                flow.take(position, time, payload, uncaptured, flags & _FIN)
                if flow.waiting:
                    self._drain(flow, 0)

    def finish(self) -> None:
        for count, flow in enumerate(self._flows.values()):
            progress.report("Reading connections", count, len(self._flows))
            self._close(flow)

    def _connect(self, key: bytes) -> _Flow:
        conversation = self._new_conversation(key)
        flow, peer = _Flow(conversation, 0), _Flow(conversation, 1)
        flow.peer, peer.peer = peer, flow
        size = (len(key) - 4) // 2
        self._flows[key[size:-4] + key[:size] + key[-2:] + key[-4:-2]] = peer
        self._flows[key] = flow
        return flow

    def _synchronise(self, flow: _Flow, key: bytes, first: int) -> _Flow:
        if flow.first is not None and flow.first != first:  # the ports are used again
            self._close(flow)
            flow = self._connect(key)
        if flow.first is None:
            flow.first = first
            flow.conversation.opened(flow.side)
        return flow

    def _close(self, flow: _Flow) -> None:
        for each in (flow, flow.peer):
            self._drain(each, None)
        for each in (flow, flow.peer):
            each.end(is_closed=False)

    def _wait(self, flow: _Flow, segment: tuple[int, int, bytes, int, int]) -> None:
        heapq.heappush(flow.waiting, segment)
        self._stalled[flow] = None
        self._waiting_size += len(segment[2]) + _SEGMENT_COST
        while self._waiting_size > _MAX_WAITING:
            self._drain(next(iter(self._stalled)), None)

    def _drain(self, flow: _Flow, until: int | None) -> None:
        """Pass on the segments whose turn has come, and give up on any gap before `until`; None is on all."""
        while flow.waiting and (until is None or flow.waiting[0][0] <= max(flow.position, until)):
            segment = heapq.heappop(flow.waiting)
            self._waiting_size -= len(segment[2]) + _SEGMENT_COST
            if not len(flow.waiting) % 256:
                progress.report("Reading connections")
            flow.take(*segment)
        if not flow.waiting:
            self._stalled.pop(flow, None)
