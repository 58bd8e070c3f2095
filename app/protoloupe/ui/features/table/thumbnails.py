"""The thumbnails of the table's image cells."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from protoloupe import progress
from protoloupe.analysis.table.cells import Column
from protoloupe.analysis.table.table import Table
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.meanings.images import image_format_of
from protoloupe.ui.core.images import decode
from protoloupe.ui.core.jobs import Jobs
from protoloupe.ui.widgets.grid import PICTURE_SIZE

Place = tuple[int, Column]  # an element's index, and its column

_KEPT: Final = 512
_IN_JOB: Final = 16
_DECODED_SIZE: Final = PICTURE_SIZE * 2  # sharp on a screen of double density


class Thumbnails(QObject):
    """A bounded cache of thumbnails. Those that are asked for are decoded in one job at a time."""

    arrived = Signal()  # paint again, which asks for those that are still in sight and missing

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._table: Table | None = None
        self._images: dict[Place, QImage] = {}
        self._wanted: dict[Place, None] = {}
        self._is_decoding = False
        self._after_frame = QTimer(self, singleShot=True, interval=0)
        self._after_frame.timeout.connect(self._decode_wanted)

    def get(self, table: Table, place: Place) -> QImage:
        """A null image until it is decoded, and where it cannot be."""
        if table is not self._table:
            self._table, self._images, self._wanted = table, {}, {}
        if place not in self._images and not self._is_decoding:
            self._wanted[place] = None
            self._after_frame.start()
        return self._images.get(place, QImage())

    def _decode_wanted(self) -> None:
        table, places, self._wanted = self._table, list(self._wanted)[:_IN_JOB], {}
        if not table or not places:
            return

        def keep(images: list[QImage]) -> None:
            self._is_decoding = False
            if table is self._table:
                self._images = dict([*self._images.items(), *zip(places, images, strict=True)][-_KEPT:])
            self.arrived.emit()

        def give_up(error: object = None) -> None:
            keep([QImage()] * len(places))

        self._is_decoding = True
        job = self._jobs.start(
            "Decoding images", lambda: [_read(table, *each) for each in places], keep, give_up, give_up
        )
        job.is_routine = True


def _read(table: Table, index: int, column: Column) -> QImage:
    progress.report("Decoding")
    try:
        node = table.cell_node(index, column)
        node = node.elements[0] if isinstance(node, ListNode) and node.counted else node
        kind = image_format_of(node)
        return decode(node.payload, kind, _DECODED_SIZE).image if kind else QImage()
    except ProtoloupeError:
        return QImage()
