"""How much of a file a save would drop, and when that needs the user's word."""

from typing import Final, NamedTuple

from protoloupe.detection.likely_cause import likely_cause
from protoloupe.detection.verdict import Recognition
from protoloupe.document.document import Document
from protoloupe.document.stores import OpenedStore
from protoloupe.editing.validation import find_problems

_MANY_BYTES: Final = 64 << 10


class Loss(NamedTuple):
    """The number of bytes that a save would drop, out of a total."""

    dropped: int
    total: int
    is_unpacked: bool = False  # counted inside the containers

    @property
    def is_over_half(self) -> bool:
        return 2 * self.dropped > self.total

    def __str__(self) -> str:
        return f"{self.dropped:,} of the {self.total:,} {'unpacked bytes' if self.is_unpacked else 'bytes'}"


def measure_loss(document: Document) -> Loss:
    """Inside the containers, or outside them if more goes there: mending one drops what it could not unpack."""
    before, after = document.baseline.snapshot.root.size, document.root.size
    losses = [Loss(max(before - after, 0), before, bool(document.snapshot.stack.transforms))]
    is_one_file = not isinstance(document.file, OpenedStore)
    if is_one_file and any(problem.is_damage for problem in document.snapshot.stack.problems):
        losses.append(Loss(max(document.stored.size - document.to_rope().size, 0), document.stored.size))
    return max(losses, key=lambda loss: loss.dropped / max(loss.total, 1))


def large_loss(document: Document) -> Loss | None:
    """Over half of the file and many bytes; or either, where it did not all parse, so the user could not see them."""
    loss = measure_loss(document)
    is_many = loss.dropped >= _MANY_BYTES
    if loss.is_over_half == is_many:
        return loss if is_many else None
    return loss if any(problem.is_damage for problem in find_problems(document.baseline.snapshot)) else None


def objection_to_repair(document: Document) -> str | None:
    """Why a repair that was just made should not replace the file. None where it may."""
    verdict, loss = document.verdict, measure_loss(document)
    dropping = f"a repair would drop {loss}" if loss.dropped else "a repair would rewrite it"
    if not verdict.is_recognised:
        return f"{document.name} was not recognised: {verdict.cause}; {dropping}"
    if verdict.recognition is Recognition.PLAUSIBLE and not document.options.chosen_type():
        return f"too little of {document.name} reads as protobuf to be sure that it is; {dropping}"
    if loss.is_over_half and (cause := likely_cause(document.baseline.snapshot.root.payload)):
        return f"{document.name}: {cause}; {dropping}"
    if loss.is_over_half and not verdict.type_fits:
        return f"no type fits {document.name}, so it may be in another format; {dropping}"
    return None
