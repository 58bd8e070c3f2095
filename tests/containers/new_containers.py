"""Containers that the program does not have, for tests to register."""

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Framing, Unwrapped, Wrapper
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.storage.rope import Rope

FLIPPED = ContainerTraits("flipped", ContainerKind.COMPRESSION, "", f"{__name__}:Flipped", signatures=(b"FLIP\0",))
U24 = ContainerTraits("u24", ContainerKind.FRAMING, "3-byte lengths", f"{__name__}:ThreeByteLengths")


class Flipped(Wrapper):
    def unwrap(self, data, context):
        return Unwrapped(Rope(data.read(5)[::-1]), lambda edited: self.wrap(edited, context))

    def wrap(self, data, context):
        return Rope(b"FLIP\0" + data.read()[::-1])


class Faulty(Flipped):
    def score(self, data):
        raise IndexError


class ThreeByteLengths(Framing):
    def read_frame(self, data, start, end):
        if end - start < 3:
            return frames.cut_header(start, 3)
        return frames.frame_after(start, 3, int.from_bytes(data.read(start, start + 3), "big"), end)

    def envelope(self, payload, old_head, old_tail):
        return payload.size.to_bytes(3, "big"), b""
