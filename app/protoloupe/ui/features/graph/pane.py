"""The Graph view. It follows the selection, into sub-graphs too, and opening a level is selecting it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit, QSplitter, QToolButton, QWidget

from protoloupe.analysis.drawing.scenes import Level, Shapes, all_levels, trail
from protoloupe.analysis.drawing.svg import to_svg
from protoloupe.analysis.models.onnx_shapes import inferred_shapes
from protoloupe.display import counted
from protoloupe.storage.saving import write_file
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.graph.canvas import ZOOM_STEP, Canvas
from protoloupe.ui.features.graph.pages import Page, PageOptions
from protoloupe.ui.features.graph.png import to_png
from protoloupe.ui.features.graph.source import SourcePane, read_source, source_member
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import button, literal, plain_label, tool_button
from protoloupe.ui.widgets.quick_pick import Choice, Chooser

_DRAWING: Final = "Drawing the graph"
_QUICK_NODES: Final = 100
_QUICK_BYTES: Final = 1 << 14
_SHARES: Final = [3000, 2000]  # of the canvas and the source
_CRUMBS: Final = 3  # the nearest levels above this one that get a button
_CRUMB_WIDTH: Final = 140


class GraphPane(FollowingPane):
    """A canvas under a row with the breadcrumb, Find and the zoom."""

    array_requested = Signal(object)  # a weight's node

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.page: Page | None = None
        self.canvas = Canvas()
        self.source = SourcePane()
        self.crumbs: list[QToolButton] = []
        self.query = QLineEdit(placeholderText="Find a node  ( / )", clearButtonEnabled=True)
        self.found = plain_label(dim=True)
        self.names = QCheckBox("Names")
        self.draw_all = button("Draw All", lambda: self._set_options(is_whole=True))
        self._levels = tool_button("Graphs…", "Sub-graphs, functions and blocks", self.choose_level, self)
        self._zoom = tool_button("100%", "Actual size", lambda: self.canvas.zoom_to(1), self)
        self._options = PageOptions()
        self._inferred: Snapshot | None = None  # the one whose inferred shapes are in the options
        self._matches: list[int] = []
        self._awaits_selection = False
        self._lay_out()
        self._bind_keys()
        self.canvas.chosen.connect(session.select)
        self.canvas.activated.connect(self._open)
        self.canvas.weight_activated.connect(self._open_weight)
        self.canvas.moved.connect(lambda: self._zoom.setText(f"{self.canvas.zoom:.0%}"))
        self.query.textChanged.connect(lambda: self._find(goes_there=True))
        self.query.returnPressed.connect(self._next_match)
        self.names.clicked.connect(lambda is_on: self._set_options(shows_names=is_on))
        session.selected.connect(self._follow)

    def enter(self, node: Node) -> None:
        self._follow(node)

    def refresh(self) -> None:
        node, options, earlier = self.session.selection, self._options, self.page
        self._awaits_selection = node.snapshot is not self.session.snapshot  # which follows an edit
        if not self._awaits_selection:
            if not earlier:
                self.heading.setText("Drawing…")
            # A large graph would be begun here, given up, and begun again in a job.
            is_quick = (
                len(earlier.scene.level.graph.nodes) <= _QUICK_NODES
                if earlier
                else node.snapshot.buffer.data.size <= _QUICK_BYTES
            )
            run = self.run_latest if is_quick else self.start_latest
            run(_DRAWING, lambda: Page(node, options, earlier), self._show)

    def fail(self, error: object) -> None:
        self.page = None
        self.canvas.present(None)
        self.heading.setText("")
        self.warn(error)

    def go_up(self) -> None:
        if self.page and self.page.scene.level != Level(self.page.model.main):
            owner = self.page.scene.level.owner
            self.session.select(owner.path if owner else self.page.model.main.path)

    def choose_level(self) -> None:
        if self.page:
            choices = [
                Choice(each.title or "Main graph", each.path, partial(self.session.select, each.path), each.path)
                for each in all_levels(self.page.model)
            ]
            Chooser(self.window(), "Go to a graph", choices)

    def export(self, target: Path, is_png: bool) -> None:
        if not self.page:
            return
        picture, title, colours = self.page.picture, self.session.state.name, theme.colours()
        self.session.jobs.start(
            "Exporting the graph",
            lambda: write_file(
                target, [to_png(picture, colours) if is_png else to_svg(picture.diagram, title).encode()]
            ),
            lambda _: self.session.status_message.emit(f"Wrote {target.name}"),
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.query.hasFocus():
            self.query.clear()
            self.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        self._crumb_row = layouts.row(spacing=0)
        self.top_row.insertLayout(0, self._crumb_row)
        self.query.setAccessibleName("Find a node")
        self.query.setToolTip("An operator, or the name of a node, value or weight. Enter goes to the next match.")
        self.query.setMaximumWidth(self.fontMetrics().averageCharWidth() * 24)
        fit = tool_button("Fit", "Fit the whole graph", self.canvas.fit, self)
        fit.setToolTip("The whole graph (0)")
        self._zoom.setToolTip("Actual size (1). Zoom with + and -, or with Ctrl and the wheel")
        self._zoom.setMinimumWidth(self._zoom.sizeHint().width())
        tools: tuple[QWidget, ...] = self.draw_all, self._levels, self.found, self.query, self.names, self._zoom, fit
        for each in tools:
            self.top_row.addWidget(each)
        self.draw_all.hide()
        self._levels.hide()
        self._body = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._body.addWidget(self.canvas)
        self._body.addWidget(self.source)
        self._body.setSizes(_SHARES)
        self.source.hide()
        self.column.addWidget(self._body, 1)
        self.setFocusProxy(self.canvas)

    def _bind_keys(self) -> None:
        canvas = self.canvas
        keys: dict[str, Callable[[], object]] = {
            "+ = Ctrl++ Ctrl+=": lambda: canvas.zoom_to(canvas.zoom * ZOOM_STEP),
            "- Ctrl+-": lambda: canvas.zoom_to(canvas.zoom / ZOOM_STEP),
            "0": canvas.fit,
            "1": self._zoom_to_selection,
            "/": lambda: self.query.setFocus(Qt.FocusReason.ShortcutFocusReason),
            "Backspace": self.go_up,
        }
        for names, run in keys.items():
            shortcut = QShortcut(canvas)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.setKeys([QKeySequence(name) for name in names.split()])
            shortcut.activated.connect(run)

    def _zoom_to_selection(self) -> None:
        self.canvas.zoom_to(1)
        if self.canvas.current is not None:
            self.canvas.reveal(self.canvas.current)

    def _set_options(self, **changes: object) -> None:
        self._options = self._options._replace(**changes)  # type: ignore[arg-type]
        self.refresh()

    def _follow(self, node: Node) -> None:
        page = self.page
        if not self.isVisible():
            return
        if self._awaits_selection or not page or (page.snapshot is node.snapshot and not page.shows(node)):
            self.refresh()
        elif page.snapshot is node.snapshot:  # otherwise the page of this snapshot is on its way
            self._mark_selection(page, reveals=True)

    def _mark_selection(self, page: Page, reveals: bool) -> None:
        node = self.session.selection
        at = page.card_of(node)
        self.canvas.set_current(at, node.path)
        if at is not None and reveals:
            self.canvas.reveal(at)
        if not self.source.isHidden():
            read = partial(read_source, page.snapshot, source_member(page.model, node))
            self.run_latest("Reading the source", read, lambda found: self.source.present(*found))

    def _show(self, page: Page) -> None:
        earlier, canvas, held = self.page, self.canvas, self.canvas.current
        self.page = page
        is_still = bool(earlier and earlier.picture.diagram.layout is page.picture.diagram.layout)
        is_same_level = bool(earlier and earlier.scene.level.path == page.scene.level.path)
        canvas.present(page.picture)
        self._describe(page)
        at = page.card_of(self.session.selection)
        if not is_same_level:
            self.column.activate()  # the start depends on the canvas's size
            self._body.refresh()
            canvas.go_to_start()
        elif earlier and not is_still and held is not None and at is not None:  # the selected card stays under the eye
            canvas.look_at(canvas.centre + page.picture.rects[at].center() - earlier.picture.rects[held].center())
        elif not is_still and at is None:
            canvas.go_to_start()
        self._mark_selection(page, reveals=not (is_still and is_same_level and at == held))
        self._find(goes_there=False)
        if page.snapshot is self.session.selection.snapshot and not page.shows(self.session.selection):
            self.refresh()  # the selection moved on meanwhile
        elif self._inferred is not page.snapshot:
            infer = partial(inferred_shapes, page.snapshot)
            self.start_latest("Inferring shapes", infer, partial(self._take_shapes, page.snapshot))

    def _take_shapes(self, snapshot: Snapshot, shapes: Shapes) -> None:
        self._inferred = snapshot
        if shapes != (self._options.shapes or {}):
            self._set_options(shapes=shapes)

    def _describe(self, page: Page) -> None:
        level, model = page.scene.level, page.model
        self.heading.setText(f"{level.title or model.title}:  {counted(len(level.nodes), 'node')}")
        self.names.setChecked(page.scene.shows_names)
        self.source.setVisible(any(node.source for node in model.main.nodes))
        self.draw_all.setVisible(page.is_partial)
        self._levels.setVisible(len(all_levels(model)) > 1)
        if model.is_damaged:
            self.say("Some of the file does not parse, so parts of the graph may be missing.", is_warning=True)
        else:
            self.say(f"Showing the {len(page.picture.rects):,} nodes nearest the selection." if page.is_partial else "")
        for crumb in self.crumbs:
            crumb.hide()
            crumb.deleteLater()
        levels = trail(model, level)
        self.crumbs = [self._add_crumb(*pair) for pair in list(pairwise(levels))[-_CRUMBS:]]

    def _add_crumb(self, level: Level, inner: Level) -> QToolButton:
        path = inner.owner.path if inner.owner else level.path
        title = self.fontMetrics().elidedText(level.title or "Main graph", Qt.TextElideMode.ElideMiddle, _CRUMB_WIDTH)
        crumb = tool_button(f"{literal(title)}  ›", f"Back to {title}", lambda: self.session.select(path), self)
        crumb.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Backspace does the same
        self._crumb_row.addWidget(crumb)
        return crumb

    def _open(self, at: int) -> None:
        """A card's sub-graph, function or block; or else one of its weights."""
        lines = self.page.picture.diagram.cards[at].lines if self.page else ()
        choices = [
            Choice(line.label, line.text, partial(self.session.select, line.path or "")) for line in lines if line.opens
        ] or [Choice(line.label, line.text, partial(self._open_weight, line.path)) for line in lines if line.path]
        if len(choices) == 1:
            choices[0].take()
        elif choices:
            Chooser(self.window(), "Open", choices)

    def _open_weight(self, path: str) -> None:
        find = partial(paths.resolve, self.session.snapshot.root, path)
        self.run_latest("Finding the weight", find, self.array_requested.emit)

    def _find(self, goes_there: bool) -> None:
        self._matches = self.page.matches(self.query.text()) if self.page else []
        self.canvas.mark(self._matches)
        self.found.setText(f"{len(self._matches):,} found" if self.query.text().strip() else "")
        if goes_there and self._matches:
            self.canvas.reveal(self._matches[0])

    def _next_match(self) -> None:
        if not self.page or not self._matches:
            return
        step = -1 if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1
        at = self.canvas.current
        place = self._matches.index(at) + step if at is not None and at in self._matches else min(step, 0)
        place %= len(self._matches)
        self.found.setText(f"{place + 1:,} of {len(self._matches):,}")
        self.session.select(self.page.picture.diagram.cards[self._matches[place]].path)
