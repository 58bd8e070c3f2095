"""What a layer needs when its message is a range of the outer bytes."""

from protoloupe.containers.protocols import Unwrapped
from protoloupe.storage.rope import Rope


def unwrap_range(data: Rope, start: int, end: int, note: str) -> Unwrapped:
    def repack(edited: Rope) -> Rope:
        return data.replace(start, end, edited)

    return Unwrapped(data.slice(start, end), repack, note=note, within=(start, end))
